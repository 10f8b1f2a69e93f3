"""Hopfield's two networks."""

from dataclasses import dataclass, replace

from boltzdyn.options import Options, within
from boltzdyn.registry import CLOSED_FORM, ModelEntry, Profile


@dataclass(frozen=True, kw_only=True)
class ContinuousHopfieldOptions(Options):
    slope: float = within(10.0, 1e-3, 1e3)  # a


_BINARY = ModelEntry(
    "hopfield",
    "boltzdyn.models.hopfield.model:Hopfield",
    Options,
    family="continuous",
    form="memories",
    offers=(CLOSED_FORM,),
    default_rule="closed-form",
    can=("recall", "energy", "fill"),
    profile=Profile("Hopfield network", 1982, "binary", "binary", "generative"),
)
ENTRIES = [
    _BINARY,
    replace(
        _BINARY,
        name="continuous-hopfield",
        code="boltzdyn.models.hopfield.model:ContinuousHopfield",
        options=ContinuousHopfieldOptions,
        profile=Profile(
            "Continuous Hopfield network", 1984, "real", "real", "generative", ("hopfield",)
        ),
    ),
]
