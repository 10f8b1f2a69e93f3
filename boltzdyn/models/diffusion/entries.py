"""The Diffusion Network, its baseline, and their rules."""

from dataclasses import replace

from boltzdyn.models.diffusion import options
from boltzdyn.registry import MOTION_CALLS, ModelEntry, Profile, RuleEntry

PATHS, SMOOTHER = "weighted hidden paths", "a Kalman smoother"
_HOME = "boltzdyn.models.diffusion"

_NETWORK = ModelEntry(
    "diffusion-network",
    f"{_HOME}.network:DiffusionNetwork",
    options.DiffusionOptions,
    family="continuous",
    form="recordings",
    offers=(PATHS,),
    default_rule="mcem",
    can=(*MOTION_CALLS, "fill", "classify", "sample", "drift"),
    profile=Profile(
        "Diffusion Network", 1993, "real", "real", "generative", ("continuous-hopfield",)
    ),
    gaps=True,
    uneven_times=True,
    actions=True,
    labels=True,
)
ENTRIES = [
    RuleEntry("mcem", f"{_HOME}.mcem:MonteCarloEm", options.EmOptions, PATHS),
    RuleEntry("em", f"{_HOME}.kalman_em:KalmanEm", options.EmOptions, SMOOTHER),
    _NETWORK,
    replace(
        _NETWORK,
        name="linear-gaussian",
        code=f"{_HOME}.linear_gaussian:LinearGaussian",
        options=options.StateSpaceOptions,
        family="baseline",
        offers=(SMOOTHER,),
        default_rule="em",
        profile=None,
    ),
]
