"""Hopfield's two networks."""

from dataclasses import dataclass, replace

from boltzdyn.options import Options, within
from boltzdyn.registry import CLOSED_FORM, ModelEntry, Profile


@dataclass(frozen=True, kw_only=True)
class ContinuousHopfieldOptions(Options):
    """A Hopfield network with graded units.

    Attributes:
        slope: the slope a of a unit's activation. Memories exist above about 2, and approach the
            corners as it grows.
    """

    slope: float = within(10.0, 1e-3, 1e3)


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
