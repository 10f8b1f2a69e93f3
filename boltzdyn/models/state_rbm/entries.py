"""The state RBM, its linear case, and their rule."""

from dataclasses import replace

from boltzdyn.models.state_rbm import options
from boltzdyn.registry import MOTION_CALLS, ModelEntry, RuleEntry

SENSITIVITIES = "the derivatives of its runs"
_HOME = "boltzdyn.models.state_rbm"

_MODEL = ModelEntry(
    "state-rbm",
    f"{_HOME}.model:StateRbm",
    options.StateRbmOptions,
    family="state-space",
    form="recordings",
    offers=(SENSITIVITIES,),
    default_rule="levenberg-marquardt",
    can=(*MOTION_CALLS, "fill"),
    gaps=True,
    actions=True,
)
ENTRIES = [
    RuleEntry(
        "levenberg-marquardt", f"{_HOME}.phase:Marquardt", options.MarquardtOptions, SENSITIVITIES
    ),
    _MODEL,
    replace(_MODEL, name="state-space", options=options.LinearStateOptions, family="baseline"),
]
