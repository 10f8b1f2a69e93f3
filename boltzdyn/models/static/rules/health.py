"""Signs that training has ended in a poor model."""

from collections.abc import Iterator

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.modes import JUMP_EVERY, Jumps
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

EDGE = 0.01  # a unit that never leaves this distance of 0 or 1 says nothing
WORST_SHARE = 0.1
CHAINS, BURN_IN, LAG, WORST_CORRELATION = 50, 5, 40, 0.9


def unit_troubles(model: Machine, data: Array) -> Iterator[str]:
    if (probabilities := model.hidden_probabilities(data)) is None:
        return
    idle = {
        "dead": probabilities.max(axis=0) < EDGE,
        "saturated": probabilities.min(axis=0) > 1 - EDGE,
    }
    for kind, flags in idle.items():
        if (count := int(flags.sum())) > WORST_SHARE * len(flags):
            yield (
                f"{count} of {len(flags)} hidden units are {kind}: no case moves them. "
                "Lower learning_rate, or use fewer hidden units."
            )


def mixing_troubles(
    model: Machine, data: Array, draws: Draws, jumps: Jumps | None
) -> Iterator[str]:
    early = late = model.complete(data[:: -(-len(data) // CHAINS)].copy(), draws)
    for sweep in range(BURN_IN + LAG):
        late = model.sweep(late, draws)
        if jumps and sweep % JUMP_EVERY == 0:
            late = jumps.move(late, draws)
        early = late if sweep < BURN_IN else early
    one, other = (s[:, : model.visible] - s[:, : model.visible].mean(axis=0) for s in (early, late))
    std = float(np.sqrt((one**2).sum() * (other**2).sum()))
    if std and (correlation := float((one * other).sum()) / std) > WORST_CORRELATION:
        yield (
            f"The chains hardly mix: after {LAG} sweeps their correlation with their start is "
            f"{correlation:.2f}, so samples and AIS need many steps. Raise k or weight_cost, or "
            "use the rule 'tempering'."
        )
