"""Bringing a command's files to one time step, without being asked."""

import math
from collections.abc import Callable
from dataclasses import replace

from boltzdyn.cli.readout import Readout
from boltzdyn.data.clock import DRIFT
from boltzdyn.data.columns import same_unit
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.timeline import MOST_THINNING, StepError
from boltzdyn.data.schema import Schema
from boltzdyn.errors import InputError


def read_at_one_step(
    read: Callable[[Reading], Readout], reading: Reading, call: str, like: Schema | None
) -> Readout:
    """At the step of a model's schema, if there is one. A timing that the user chose is kept."""
    if call == "fill" and reading.timing == "resample":
        raise InputError("fill keeps the known values, so it cannot resample. Use --timing grid.")
    if call in ("fill", "cases"):
        return read(reading)
    step = like.dt if like else None
    try:
        table = read(reading)
    except StepError:
        if reading.timing != "auto":
            raise
        table = read(replace(reading, timing="resample", dt=reading.dt or step))
    if not (like and step and same_unit(like.time_unit, table.data.time_unit)):
        return table

    def differs(own: float) -> bool:
        return not math.isclose(own, step, rel_tol=DRIFT)

    own = table.data.dt
    is_free = reading.timing in ("auto", "resample") and not reading.dt and table.data.times
    # Steps that are very far apart are more likely to be in other units.
    if is_free and own and differs(own) and 1 / MOST_THINNING <= own / step <= MOST_THINNING:
        if own > 1.5 * step and call != "simulate" and reading.timing == "auto":
            raise InputError(
                f"The files have the time step {own:g}, and the model {step:g}, so they lack the "
                "states that each step starts from. simulate and evaluate need none. To "
                "interpolate them, give --timing resample."
            )
        table = read(replace(reading, timing="resample", dt=step))
    if reading.timing == "ignore" and (others := [*filter(differs, table.own_steps)]):
        note = (
            f"the rows are {others[0]:g} apart in time, but each is taken as one of the model's "
            f"steps of {step:g}, so the results are wrong if those times are right. Without "
            "--timing ignore, the rows are resampled."
        )
        return replace(table, warnings=(note,))
    if table.position is not None and max(table.own_steps, default=0) > 1.5 * step:
        note = (
            "the rows are further apart than the model's steps. The states between them are "
            "interpolated, which makes one-step errors and scores look better than they are."
        )
        return replace(table, warnings=(note,))
    return table
