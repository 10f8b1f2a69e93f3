"""The long format of historians and databases, which has a row for each time and tag."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.columns import fold
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.cells import fill
from boltzdyn.data.readers.recording import Recording
from boltzdyn.data.readers.table import Table, distinct, matches

TAG = re.compile(
    r"_?(?:tag|var|variable|signal|sensor|point|channel|metric|field|parameter|item|entity|topic|name)"
    r"(?:[-_ ]?(?:name|id|path))?"
)
VALUE = re.compile(r"_?(?:(?:v|var|tag|float|double)?_?value|val|state|reading|wert)")
QUALITY = re.compile(r".*(?:quality|status|integrity|validity)(?:[-_ ]?(?:code|detail))?")
OPC_GOOD, OPC_BAD = "192", r"^[1-5]?\d$"  # OPC's codes of quality


def _tag_and_value(table: Table) -> list[str]:
    """The columns of tags and of values. What is asked for must be among the tags."""
    asked, reading = table.asked, table.reading
    given = [x for name in (reading.episode, reading.labels) if name for x in table.find(name)]
    free = [name for name in table.kinds if name not in given]
    values = [name for name in free if VALUE.fullmatch(fold(name))]
    tags = [name for name in free if TAG.fullmatch(fold(name))]
    tags += [x for x in free if table.kinds[x] == "text" and (asked or len(free) == 3)]
    if table.images or not tags or any(map(table.has, asked)):
        return []
    for tag in (name for name in tags if name not in values):
        others = Recording(table, [tag], replace(reading, timing="ignore")).others
        others = [name for name in others if not (values and QUALITY.fullmatch(fold(name)))]
        numbers = [name for name in others if table.kinds[name] == "number"]
        names = table.text(tag).unique().to_pylist()
        is_long = len(numbers) < 3 and 2 <= len(names) <= len(table) / 2
        if any(matches(name, map(str.strip, names)) for name in asked) if asked else is_long:
            return [tag, *(values or numbers)[:1]] if values or len(numbers) == 1 else []
    return []


def widened(table: Table) -> Table:
    """The table with a column for each tag if it is in long format, and else as it is."""
    if not (pair := _tag_and_value(table)):
        return table
    asked, reading = table.asked, table.reading
    (tag, value), episode = pair, Recording(table, pair, reading).episode
    long = Recording(table, [value], replace(reading, episode=tag, reverse=False))
    is_evident = asked or (TAG.fullmatch(fold(tag)) and VALUE.fullmatch(fold(value)))
    if not long.time or not (is_evident or 2 * len(np.unique(long.times)) <= len(table)):
        return table
    table, (codes, tags) = long.table, long.classes(tag, "the tag")
    kinds = {name: table.kinds[name] for name in (episode, long.label, *long.time) if name}
    names = distinct([*kinds, *map(str, tags)])[len(kinds) :]
    chosen = [names.index(found) for name in asked for found in matches(name, names)]
    chosen = chosen if len(chosen) >= len(asked) > 0 else [*range(len(names))]

    runs = long.classes(episode, "the episode")[0] if episode else 0
    keys = pd.DataFrame({"run": runs, "time": long.times, "tag": codes})[np.isin(codes, chosen)]
    keys["repeat"] = keys.groupby([*keys], dropna=False).cumcount()
    places = keys.groupby(["run", "time", "repeat"], dropna=False).ngroup()
    wide = table.take(places.drop_duplicates().sort_values().index.to_numpy())
    limits.check_table(table.source, len(wide), len(chosen))
    wide.kinds, wide.seams = kinds, ()
    wide.notes = [note for note in table.notes if "the clock is taken" not in note]  # for each tag
    cells, columns = table.text(value), {}
    for name in (x for x in table.kinds if x != value and QUALITY.fullmatch(fold(x))):
        quality = table.text(name)
        bad = f"^bad|{OPC_BAD}" if pc.mean(pc.equal(quality, OPC_GOOD)).as_py() > 0.3 else "^bad"
        cells = pc.if_else(pc.match_substring_regex(quality, bad, ignore_case=True), None, cells)
    for code, own in places.groupby(keys["tag"]):
        rows = np.full(len(wide), -1)
        rows[own] = own.index
        columns[names[code]] = cells.take(pa.array(rows, mask=rows < 0))
        for name in matches("unit", table.kinds) or matches("units", table.kinds):
            wide.units[names[code]] = table.text(name)[own.index[0]].as_py().strip()
    wide.reading = reading if value in table.written else replace(reading, decimal=".")
    return fill(wide, columns)
