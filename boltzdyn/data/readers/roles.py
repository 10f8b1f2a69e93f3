"""The columns that say when a row was recorded, and in which episode."""

import re
from collections.abc import Sequence

import numpy as np

from boltzdyn.data.clock import EVEN, JITTER
from boltzdyn.data.columns import TIME_UNIT, fold, is_time_name, without_unit
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.table import Table, last_part, listed

STEP_NAMES = ("dt", "ts")
EPISODE = re.compile(r"(?:episode|trajectory)(?:[-_ ]?(?:id|index))?")
END = re.compile(
    r"(?:is_|ep_|episode_)?(?:termin(?:al|ated|ation)|done|trunc(?:ated|ation)|time_?out)s?"
    r"(?:_flags?|_float)?|not_dones?|episode_ends?|end_of_episode|is_last"
)
START = re.compile(r"episode_starts?|is_first")
ROS = re.compile(r".*header[./](?:seq|stamp\b.*)")
# A column so named is the time if it rises, or in the other two cases if it rises steadily.
UNIT = rf"(?:[_ /]*(?:{TIME_UNIT}))?"
RISING = re.compile(
    r"(?:^|[./])_*(?:millis|micros|tout|time_?stamps?|times?|(?:t_?)?stamp|(?:x|time)[-_ ]?axis"
    r"|x_value|uptime|unix_?time|epoch_?time|tempo|sekunden|tijd|czas|tid|время|时间|時間|時刻"
    rf"|in s){UNIT}$|\w[./]t$|^(?![hs]$)(?:{TIME_UNIT})$"
)
STEADY = re.compile(rf".*(?:time|zeit|elapsed).*|(?:ts|epoch|unix|ticks?|clock|temps){UNIT}")
TEMPERATURE = re.compile(f"t{UNIT}")


def is_evenly_spaced(table: Table, name: str, tolerance: float = EVEN) -> bool:
    """Whether most of a numeric column's steps are alike."""
    if table.kinds[name] != "number" or name in table.faults:
        return False
    steps = np.diff(table.frame[name].dropna().to_numpy(float)[:10_000].clip(-1e300, 1e300))
    moves = steps[steps != 0]
    if len(moves) < max(2, len(steps) / 10) or (tolerance == EVEN and len(moves) < len(steps) / 2):
        return False
    return bool(np.isclose(moves, np.sort(moves)[len(moves) // 2], tolerance, 0).mean() >= 0.75)


def _rises(table: Table, name: str) -> bool:
    if table.kinds[name] != "number" or name in table.faults:
        return table.kinds[name] == "number"
    steps = table.frame[name].dropna().iloc[:100_000].astype(float).diff()
    return bool((steps > 0).sum() > max(10 * (steps < 0).sum(), len(steps) / 10, 1))


def time_columns(table: Table, free: Sequence[str], reading: Reading) -> list[str]:
    """The column of times; or those of the date and the time of day; or none."""
    if len(reading.time) == 2:
        return sorted(map(table.find_one, reading.time), key=lambda x: table.kinds[x] == "clock")
    found = [*map(table.find_one, reading.time)] or _likely_times(table, free)
    found[1:] = [name for name in found[1:] if not is_clerical(table, name, found)]
    if len(found) > 1 and reading.timing != "ignore":
        raise table.error(f"the time could be in any of {listed(found)}. Give {option('time')}.")
    if len(found) != 1 or table.kinds[found[0]] != "date":
        return found
    clocks = [x for x in free if table.kinds[x] == "clock" and (is_time_name(x) or x.isdigit())]
    if clocks and found[0] not in table.faults:  # a spreadsheet gives a plain date the time 00:00
        days = table.frame[found[0]].dropna()
        return found + clocks[:1] * bool((days == days.dt.normalize()).all())
    return found + clocks[:1]


def _likely_times(table: Table, free: Sequence[str]) -> list[str]:
    """Dates come before telling names, those before times of day, and those before guesses."""
    kinds = table.kinds
    if table.time in free:
        return [str(table.time)]
    named = [name for name in free if is_time_name(name) and kinds[name] not in ("empty", "image")]
    rising = [name for name in free if RISING.search(without_unit(name)) and _rises(table, name)]
    if dated := [name for name in free if kinds[name] == "date"]:
        date = max(dated, key=lambda x: (x in named, table.frame[x].iloc[:1000].nunique()))
        # A date that most rows share, such as that of the test, leaves the timing to a number.
        counted = [name for name in named if kinds[name] == "number"] or rising[:1]
        is_shared = counted and 2 * table.frame[date].nunique() <= table.frame[counted[0]].nunique()
        if is_shared or (counted and date == "received"):
            return counted
        return [date, *(x for x in dated if _has_own_pace(table, x, date))]

    def is_steady(name: str) -> bool:
        plain, is_first = without_unit(name), name == next(iter(kinds))
        if TEMPERATURE.fullmatch(plain) and name.startswith("T"):
            return is_evenly_spaced(table, name)
        # A first column may be the time by its unit, or as an index that has no name.
        is_axis = re.fullmatch(TIME_UNIT, fold(table.unit(name) or "")) or (
            name == "1" and not any(map(str.isdigit, list(kinds)[1:])) and len(kinds) > 1
        )
        is_likely = STEADY.fullmatch(plain) or (is_first and is_axis)
        return bool(is_likely) and is_evenly_spaced(table, name, JITTER)

    clocks = [name for name in free if kinds[name] == "clock"]
    return named or rising[:1] or clocks or [name for name in free if is_steady(name)][:1]


def _has_own_pace(table: Table, name: str, other: str) -> bool:
    """Whether dates belong to a column of their own, as where each sensor has its times."""
    if name == other or {name, other} & {*table.faults}:
        return False
    own, usual = (table.frame[x].iloc[:1000].diff().dt.total_seconds() for x in (name, other))
    return bool(own.min() > 0 and not 0.8 * usual.median() < own.median() < 1.25 * usual.median())


def is_clerical(table: Table, name: str, time: Sequence[str]) -> bool:
    """Whether a column is the number or stamp of a ROS message, or a copy of the time."""
    if time and name not in table.images and (is_time_name(name) or RISING.search(fold(name))):
        return bool(table.frame[name].equals(table.frame.get(time[0])) or ROS.fullmatch(name))
    return bool(ROS.fullmatch(name))


def is_flag(table: Table, name: str) -> bool:
    """Whether a column marks the last or the first row of each episode."""
    if not (END.fullmatch(last_part(name)) or START.fullmatch(last_part(name))):
        return False
    return table.kinds[name] == "number" and bool(table.frame[name].dropna().isin([0, 1]).all())


def states_step(table: Table, name: str) -> bool:
    """Whether a column such as `Ts` states the time step, in its first row only."""
    if fold(name) not in STEP_NAMES or table.kinds[name] != "number" or name in table.faults:
        return False
    steps = table.frame[name].to_numpy(float)
    return bool(len(steps) > 1 and 0 < steps[0] < np.inf and np.isnan(steps[1:]).all())
