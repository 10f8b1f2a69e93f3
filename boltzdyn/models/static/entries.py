"""The review's static models and their rules."""

from dataclasses import replace
from typing import Any

from boltzdyn.models.static import options
from boltzdyn.registry import CLOSED_FORM, ModelEntry, Profile, RuleEntry

CHAIN = "a Markov chain over independent cases"
ENERGY = "an energy"
FREE_ENERGY = "a free energy of the visible units"
JUMPS = "a free energy of visible units without a label"
BITS = "a free energy of binary visible units"
BINARY = "an energy of binary units"
LABELS = "labels alone to predict"
BINARY_ONLY = (BITS, BINARY)  # not offered once a model has Gaussian visible units


def _rule(name: str, code: str, settings: Any, needs: str) -> RuleEntry:
    return RuleEntry(name, f"boltzdyn.models.static.rules.{code}", settings, needs)


_RULES = [
    _rule("cd", "chains:ContrastiveDivergence", options.ChainOptions, CHAIN),
    _rule("pcd", "chains:PersistentCd", options.PersistentOptions, CHAIN),
    _rule("jump-pcd", "chains:JumpingPcd", options.JumpOptions, JUMPS),
    _rule("fast-pcd", "chains:FastPcd", options.FastOptions, CHAIN),
    _rule("tempering", "tempering:Tempering", options.TemperingOptions, ENERGY),
    _rule("weighted-cd", "chains:WeightedCd", options.ChainOptions, FREE_ENERGY),
    _rule("ratio-matching", "matching:Ratio", options.MatchingOptions, BITS),
    _rule("score-matching", "matching:Score", options.ScoreMatchingOptions, BITS),
    _rule("wasserstein", "critics:Wasserstein", options.WassersteinOptions, ENERGY),
    _rule("variational", "variational:Variational", options.VariationalOptions, BINARY),
    _rule("beam", "critics:Beam", options.BeamOptions, ENERGY),
    _rule("discriminative", "rule:Discriminative", options.MachineTrainingOptions, LABELS),
]

_LABELLED = CHAIN, ENERGY, FREE_ENERGY
_MARGINAL = *_LABELLED, JUMPS
_ALL, _LATENT = (*_MARGINAL, BITS, BINARY), (CHAIN, ENERGY, BINARY)
_SAMPLES = "sample", "transform", "fill"
_SCORES = *_SAMPLES, "log_likelihood"
_CLASSIFIES = *_SCORES, "classify"
_EITHER = "binary or real"


def _model(
    name: str,
    code: str,
    settings: Any,
    offers: tuple[str, ...],
    profile: Profile | None,
    rule: str = "pcd",
    can: tuple[str, ...] = _SCORES,
    **rule_defaults: Any,
) -> ModelEntry:
    home, family = f"boltzdyn.models.static.{code}", "static" if profile else "baseline"
    can = (*can, "denoise") if issubclass(settings, options.WhiteningOptions) else can
    entry = ModelEntry(name, home, settings, family, "static", offers, rule, can, profile)
    return replace(entry, rule_defaults=rule_defaults, labels="classify" in can)


def _baseline(name: str, class_name: str, settings: Any, *can: str) -> ModelEntry:
    code, calls = f"baselines:{class_name}", ("log_likelihood", *can)
    return _model(name, code, settings, (CLOSED_FORM,), None, "closed-form", calls)


def _generative(title: str, year: int, visible: str, hidden: str, *parents: str) -> Profile:
    return Profile(title, year, visible, hidden, "generative", parents)


ENTRIES = [
    *_RULES,
    _model(
        "bm",
        "rbm:Bm",
        options.BmOptions,
        _LATENT,
        _generative("Boltzmann machine", 1983, "binary", "binary", "hopfield"),
    ),
    _model(
        "rbm",
        "rbm:Rbm",
        options.RbmOptions,
        _ALL,
        _generative("Restricted Boltzmann machine", 1986, "binary", "binary", "bm"),
        rule="jump-pcd",
    ),
    _model(
        "gbrbm",
        "rbm:GaussianRbm",
        options.GaussianRbmOptions,
        _MARGINAL,
        _generative("Gaussian-Bernoulli RBM", 2006, "real", "binary", "rbm"),
        rule="jump-pcd",
    ),
    _model(
        "relu-rbm",
        "rbm:ReluRbm",
        options.ReluOptions,
        (CHAIN,),
        _generative("RBM with rectified units", 2010, _EITHER, "real", "rbm"),
        rule="cd",
        can=_SAMPLES,
    ),
    _model(
        "fuzzy-rbm",
        "fuzzy:FuzzyRbm",
        options.FuzzyOptions,
        _ALL,
        _generative("Fuzzy RBM", 2015, _EITHER, "binary", "rbm"),
        rule="cd",
    ),
    _model(
        "joint-gated-rbm",
        "joint:JointGatedRbm",
        options.JointGatedOptions,
        _ALL,
        _generative("Joint gated RBM", 2007, "binary", "binary", "gated-rbm"),
    ),
    _model(
        "drbm",
        "classifiers:DiscriminativeRbm",
        options.LabelledOptions,
        (LABELS,),
        Profile("Discriminative RBM", 2008, _EITHER, "binary", "discriminative", ("rbm",)),
        rule="discriminative",
        can=_CLASSIFIES,
    ),
    _model(
        "hdrbm",
        "classifiers:HybridRbm",
        options.HybridOptions,
        _LABELLED,
        Profile("Hybrid discriminative RBM", 2008, _EITHER, "binary", "hybrid", ("drbm",)),
        rule="cd",
        can=_CLASSIFIES,
    ),
    _model(
        "dbn",
        "belief:Dbn",
        options.DbnOptions,
        _ALL,
        _generative("Deep belief network", 2006, _EITHER, "binary", "rbm"),
    ),
    _model(
        "dbm",
        "deep:Dbm",
        options.DbmOptions,
        _LATENT,
        _generative("Deep Boltzmann machine", 2009, _EITHER, "binary", "rbm"),
        k=2,  # after single sweeps the chains lag, and the top layer dies
    ),
    _model(
        "conv-rbm",
        "convolutional:ConvRbm",
        options.ConvRbmOptions,
        _ALL,
        _generative("Convolutional RBM", 2009, _EITHER, "binary", "rbm"),
    ),
    _model(
        "conv-dbn",
        "convolutional:ConvDbn",
        options.ConvDbnOptions,
        _ALL,
        _generative("Convolutional DBN", 2009, _EITHER, "binary", "conv-rbm", "dbn"),
        can=_SAMPLES,
    ),
    _model(
        "cov-rbm",
        "covariance:CovRbm",
        options.CovarianceOptions,
        _MARGINAL,
        _generative("Covariance RBM", 2010, "real", "binary", "gbrbm"),
        rule="cd",
    ),
    _model(
        "mcrbm",
        "covariance:McRbm",
        options.MeanCovarianceOptions,
        _MARGINAL,
        _generative("Mean and covariance RBM", 2010, "real", "binary", "cov-rbm"),
        rule="cd",
    ),
    _model(
        "pot",
        "covariance:Pot",
        options.PotOptions,
        _MARGINAL,
        _generative("Product of Student's t", 2003, "real", "real", "rbm"),
        rule="cd",
    ),
    _model(
        "mpot",
        "covariance:MeanPot",
        options.MeanPotOptions,
        _MARGINAL,
        _generative("Mean product of Student's t", 2010, "real", "binary and real", "pot", "gbrbm"),
        rule="cd",
    ),
    _model(
        "ssrbm",
        "spike_slab:SpikeSlabRbm",
        options.SpikeSlabOptions,
        _MARGINAL,
        _generative("Spike-and-slab RBM", 2011, "real", "binary and real", "gbrbm"),
        rule="cd",
        learning_rate=0.002,  # at the usual rate it puts its mass far from the data
    ),
    _model(
        "csscdbm",
        "spike_slab:ContractiveDbm",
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
    _model(
        "dn-rbm",
        "belief:DnRbm",
        options.DnRbmOptions,
        (CHAIN,),
        _generative("Continuous RBM", 2002, "real", "real", "diffusion-network", "rbm"),
        rule="cd",
        can=_SAMPLES,
    ),
    _baseline("independent", "Independent", options.EitherOptions),
    _baseline("gaussian", "Normal", options.StaticOptions, "fill", "denoise"),
    _baseline("logistic", "Logistic", options.EitherOptions, "classify"),
]
