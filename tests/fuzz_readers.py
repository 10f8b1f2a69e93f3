"""Fuzz the reading of text: `python tests/fuzz_readers.py CORPUS -max_total_time=600`.

It needs atheris. Every input must be read soundly or be refused by name. A file that is said to be
damaged counts as a failure, as for text that only hides an exception of our own.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["boltzdyn.data", "boltzdyn.cli"]):
    from boltzdyn.cli.readout import read_table
    from boltzdyn.cli.summary import summarise
    from boltzdyn.data.readers.options import Reading

from boltzdyn.errors import InputError
from test_readers import MESSES
from test_readers_instruments import FILES

READINGS = [
    Reading(),
    Reading(timing="grid"),
    Reading(timing="uneven", reverse=True),
    Reading(decimal=",", missing=("-2",), labels="pump"),
]
TIMES = [
    "when,y\n29.10.23 02:30,1\n29.10.23 02:45,2\n29.10.23 02:00,3\n29.10.23 02:15,4\n",
    "Date;Time;y\n1/2/2024;11:59 PM;1\n1/3/2024;12:00 AM;2\n1/3/2024;12:03 AM;3\n",
    "time,tag,value,unit\n0,a,1,m\n0,b,2,V\n1,a,3,m\n1.1,b,4,V\n2,a,5,m\n2,b,6,V\n",
    "episode,millis,y,done\n1,0,1,0\n1,9,2,0\n1,20,3,1\n2,0,4,0\n2,10,5,0\n2,50,6,1\n",
]


def check(path, content):
    path.write_bytes(content)
    reading = READINGS[len(content) % 8 // 2 * (len(content) % 2)]
    try:
        if len(content) % 8 == 4:
            summarise(path, reading)
            return
        found = read_table([path], reading=reading)
    except InputError as error:
        if path.name not in str(error) or ("is damaged" in str(error) and content.isascii()):
            raise
        return
    states = found.per_row(found.data.states)
    assert not np.isinf(states).any()
    assert len(states) <= content.count(b"\n") + content.count(b"\r") + 1
    assert all(len(text) == len(states) for text in found.keys.values())


def main():
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    seeds = [*MESSES.values(), *(text[:900] for text, _ in FILES.values()), *TIMES]
    for number, seed in enumerate(seeds):
        (corpus / f"seed{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda content: check(Path(folder, "log.txt"), content))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
