"""The Diffusion Network, its baselines, and their rules."""

from dataclasses import replace

from boltzdyn.models.diffusion import options
from boltzdyn.registry import MOTION_CALLS, ModelEntry, Profile, RuleEntry

PATHS, SMOOTHER = "weighted hidden paths", "a Kalman smoother"
CHAIN = "a hidden Markov chain"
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
    RuleEntry("em", f"{_HOME}.baum_welch:BaumWelch", options.EmOptions, CHAIN),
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
    ModelEntry(
        "hmm",
        f"{_HOME}.hmm:Hmm",
        options.MarkovOptions,
        family="baseline",
        form="recordings",
        offers=(CHAIN,),
        default_rule="em",
        can=(*(call for call in MOTION_CALLS if call != "infer_actions"), "fill", "classify"),
        rule_defaults={"epochs": 30},
        gaps=True,
        labels=True,
    ),
]
