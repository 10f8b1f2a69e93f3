"""The review's static models and their rules."""

from dataclasses import replace
from typing import Any

from boltzdyn.catalogue.entries import ModelEntry, Profile, RuleEntry
from boltzdyn.options import static as options
from boltzdyn.options.base import Options

CHAIN = "a Markov chain over independent cases"
ENERGY = "an energy"
FREE_ENERGY = "a free energy of the visible units"
BITS = "a free energy of binary visible units"
BINARY = "an energy of binary units"
LABELS = "labels alone to predict"
SOLVED = "a closed form over independent cases"
BINARY_ONLY = (BITS, BINARY)  # not offered once a model has Gaussian visible units


def _rule(module: str, class_name: str, settings: Any, needs: str) -> RuleEntry:
    return RuleEntry(f"boltzdyn.learning.static.{module}", class_name, settings, needs)


RULES = {
    "cd": _rule("chains", "Contrastive", options.ChainOptions, CHAIN),
    "pcd": _rule("chains", "Plain", options.PersistentOptions, CHAIN),
    "fast-pcd": _rule("chains", "Fast", options.FastOptions, CHAIN),
    "tempering": _rule("tempering", "Tempering", options.TemperingOptions, ENERGY),
    "weighted-cd": _rule("chains", "Weighted", options.ChainOptions, FREE_ENERGY),
    "ratio-matching": _rule("matching", "Ratio", options.MatchingOptions, BITS),
    "score-matching": _rule("matching", "Score", options.ScoreMatchingOptions, BITS),
    "wasserstein": _rule("critics", "Wasserstein", options.WassersteinOptions, ENERGY),
    "variational": _rule("variational", "Variational", options.VariationalOptions, BINARY),
    "beam": _rule("critics", "Beam", options.BeamOptions, ENERGY),
    "discriminative": _rule("rule", "Discriminative", options.MachineTrainingOptions, LABELS),
    "closed-form": RuleEntry("boltzdyn.learning.rule", "Rule", Options, SOLVED),
}

_MARGINAL = CHAIN, ENERGY, FREE_ENERGY
_ALL, _LATENT = (*_MARGINAL, BITS, BINARY), (CHAIN, ENERGY, BINARY)
_SAMPLES = "sample", "transform", "fill"
_SCORES = *_SAMPLES, "log_likelihood"
_CLASSIFIES = *_SCORES, "classify"
_EITHER = "binary or real"


def _model(
    place: str,
    settings: Any,
    offers: tuple[str, ...],
    profile: Profile,
    rule: str = "pcd",
    can: tuple[str, ...] = _SCORES,
    **rule_defaults: Any,
) -> ModelEntry:
    module, class_name = place.split(".")
    home = f"boltzdyn.models.static.{module}"
    entry = ModelEntry(home, class_name, settings, "static", offers, rule, can, profile)
    return replace(entry, rule_defaults=rule_defaults)


def _baseline(class_name: str, settings: Any, *can: str) -> ModelEntry:
    module, calls = "boltzdyn.evaluation.static_baselines", ("log_likelihood", *can)
    return ModelEntry(module, class_name, settings, "baseline", (SOLVED,), "closed-form", calls)


def _generative(title: str, year: int, visible: str, hidden: str, *parents: str) -> Profile:
    return Profile(title, year, visible, hidden, "generative", parents)


MODELS = {
    "bm": _model(
        "shallow.Bm",
        options.BmOptions,
        _LATENT,
        _generative("Boltzmann machine", 1983, "binary", "binary", "hopfield"),
    ),
    "rbm": _model(
        "shallow.Rbm",
        options.RbmOptions,
        _ALL,
        _generative("Restricted Boltzmann machine", 1986, "binary", "binary", "bm"),
    ),
    "gbrbm": _model(
        "shallow.GaussianRbm",
        options.RbmOptions,
        _MARGINAL,
        _generative("Gaussian-Bernoulli RBM", 2006, "real", "binary", "rbm"),
        rule="cd",
    ),
    "relu-rbm": _model(
        "shallow.ReluRbm",
        options.ReluOptions,
        (CHAIN,),
        _generative("RBM with rectified units", 2010, _EITHER, "real", "rbm"),
        rule="cd",
        can=_SAMPLES,
    ),
    "fuzzy-rbm": _model(
        "fuzzy.FuzzyRbm",
        options.FuzzyOptions,
        _ALL,
        _generative("Fuzzy RBM", 2015, _EITHER, "binary", "rbm"),
        rule="cd",
    ),
    "drbm": _model(
        "classifiers.DiscriminativeRbm",
        options.LabelledOptions,
        (LABELS,),
        Profile("Discriminative RBM", 2008, _EITHER, "binary", "discriminative", ("rbm",)),
        rule="discriminative",
        can=_CLASSIFIES,
    ),
    "hdrbm": _model(
        "classifiers.HybridRbm",
        options.HybridOptions,
        _MARGINAL,
        Profile("Hybrid discriminative RBM", 2008, _EITHER, "binary", "hybrid", ("drbm",)),
        rule="cd",
        can=_CLASSIFIES,
    ),
    "dbn": _model(
        "belief.Dbn",
        options.DeepOptions,
        _ALL,
        _generative("Deep belief network", 2006, _EITHER, "binary", "rbm"),
    ),
    "dbm": _model(
        "deep.Dbm",
        options.DbmOptions,
        _LATENT,
        _generative("Deep Boltzmann machine", 2009, _EITHER, "binary", "rbm"),
    ),
    "conv-rbm": _model(
        "convolutional.ConvRbm",
        options.ConvRbmOptions,
        _ALL,
        _generative("Convolutional RBM", 2009, _EITHER, "binary", "rbm"),
    ),
    "conv-dbn": _model(
        "convolutional.ConvDbn",
        options.ConvDbnOptions,
        _ALL,
        _generative("Convolutional DBN", 2009, _EITHER, "binary", "conv-rbm", "dbn"),
        can=_SAMPLES,
    ),
    "cov-rbm": _model(
        "covariance.CovRbm",
        options.CovarianceOptions,
        _MARGINAL,
        _generative("Covariance RBM", 2010, "real", "binary", "gbrbm"),
        rule="cd",
    ),
    "mcrbm": _model(
        "covariance.McRbm",
        options.MeanCovarianceOptions,
        _MARGINAL,
        _generative("Mean and covariance RBM", 2010, "real", "binary", "cov-rbm"),
        rule="cd",
    ),
    "pot": _model(
        "covariance.Pot",
        options.PotOptions,
        _MARGINAL,
        _generative("Product of Student's t", 2003, "real", "real", "rbm"),
        rule="cd",
    ),
    "mpot": _model(
        "covariance.MeanPot",
        options.MeanPotOptions,
        _MARGINAL,
        _generative("Mean product of Student's t", 2010, "real", "binary and real", "pot", "gbrbm"),
        rule="cd",
    ),
    "ssrbm": _model(
        "spike_slab.SpikeSlabRbm",
        options.SpikeSlabOptions,
        _MARGINAL,
        _generative("Spike-and-slab RBM", 2011, "real", "binary and real", "gbrbm"),
        rule="cd",
        learning_rate=0.002,  # at the usual rate it puts its mass far from the data
    ),
    "csscdbm": _model(
        "spike_slab.ContractiveDbm",
        options.CsscdbmOptions,
        (CHAIN, ENERGY),
        _generative(
            "Contractive spike-and-slab convolutional DBM",
            2018,
            "real",
            "binary and real",
            *("ssrbm", "conv-rbm", "dbm"),
        ),
    ),
    "dn-rbm": _model(
        "belief.DnRbm",
        options.DnRbmOptions,
        (CHAIN,),
        _generative("Continuous RBM", 2002, "real", "real", "diffusion-network", "rbm"),
        rule="cd",
        can=_SAMPLES,
    ),
    "independent": _baseline("Independent", options.EitherOptions),
    "gaussian": _baseline("Normal", options.StaticOptions, "fill"),
    "logistic": _baseline("Logistic", options.EitherOptions, "classify"),
}
