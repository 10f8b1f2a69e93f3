"""The review's models in continuous time, their rules, and their baseline."""

from boltzdyn.catalogue.entries import ModelEntry, Profile, RuleEntry
from boltzdyn.catalogue.transition import SOLVED
from boltzdyn.options import continuous as options
from boltzdyn.options.base import Options

PATHS, SMOOTHER = "weighted hidden paths", "a Kalman smoother"
MEMORY_CALLS = ("recall", "energy", "fill")
STATE_SPACE_CALLS = (
    "predict", "simulate", "infer_actions", "log_likelihood", "fill", "transform", "classify",
    "sample", "drift",
)  # fmt: skip

RULES = {
    "mcem": RuleEntry("boltzdyn.learning.mcem", "MonteCarloEm", options.EmOptions, PATHS),
    "em": RuleEntry("boltzdyn.learning.kalman_em", "KalmanEm", options.EmOptions, SMOOTHER),
}

MODELS = {
    "hopfield": ModelEntry(
        "boltzdyn.models.hopfield",
        "Hopfield",
        Options,
        family="continuous",
        offers=(SOLVED,),
        default_rule="closed-form",
        can=MEMORY_CALLS,
        profile=Profile("Hopfield network", 1982, "binary", "binary", "generative"),
    ),
    "continuous-hopfield": ModelEntry(
        "boltzdyn.models.hopfield",
        "ContinuousHopfield",
        options.ContinuousHopfieldOptions,
        family="continuous",
        offers=(SOLVED,),
        default_rule="closed-form",
        can=MEMORY_CALLS,
        profile=Profile(
            "Continuous Hopfield network", 1984, "real", "real", "generative", ("hopfield",)
        ),
    ),
    "diffusion-network": ModelEntry(
        "boltzdyn.models.diffusion",
        "DiffusionNetwork",
        options.DiffusionOptions,
        family="continuous",
        offers=(PATHS,),
        default_rule="mcem",
        can=STATE_SPACE_CALLS,
        profile=Profile(
            "Diffusion Network", 1993, "real", "real", "generative", ("continuous-hopfield",)
        ),
    ),
    "linear-gaussian": ModelEntry(
        "boltzdyn.evaluation.linear_gaussian",
        "LinearGaussian",
        options.StateSpaceOptions,
        family="baseline",
        offers=(SMOOTHER,),
        default_rule="em",
        can=STATE_SPACE_CALLS,
    ),
}
