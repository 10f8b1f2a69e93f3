"""What the plugin offers. Every command imports this module, so it names the heavy ones as text."""

from dataclasses import dataclass

import boltzdyn as bd
from boltzdyn.models.static.entries import CHAIN
from boltzdyn.models.static.options import ChainOptions
from boltzdyn.options import Options, within
from boltzdyn.registry import CLOSED_FORM


@dataclass(frozen=True, kw_only=True)
class LinearOptions(Options):
    input_delay: int = within(1, 0)
    penalty: float = within(0.0, 0)  # on the squared weights, for each row of the data


ENTRIES = [
    bd.RuleEntry("averaged-cd", "boltzdyn_example.rule:AveragedCd", ChainOptions, needs=CHAIN),
    bd.ModelEntry(
        "first-order",
        "boltzdyn_example.model:FirstOrder",
        LinearOptions,
        family="example",
        form="recordings",
        offers=(CLOSED_FORM,),
        default_rule="closed-form",
        can=("predict", "simulate", "track", "log_likelihood"),
        gaps=True,
        actions=True,
    ),
]
