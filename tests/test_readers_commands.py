"""`inspect`, the options that commands share, and results written beside their rows."""

import csv
import json
import subprocess
import sys
from dataclasses import fields
from inspect import signature
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import typer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import boltzdyn as bd
from boltzdyn.cli.files import reading_arguments, reads_files
from boltzdyn.cli.main import app
from boltzdyn.cli.readout import read_table
from boltzdyn.cli.writer import beside_keys, write_csv
from boltzdyn.data.readers.options import Reading

LOG = Path("log.csv")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inspect(content, *options):
    LOG.write_text(content)
    result = CliRunner().invoke(app, ["inspect", str(LOG), *options], catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.stdout) if "--json" in options else result.stdout


def written(path="out.csv"):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_inspect_counts_and_averages():
    content = "time,y,unused\n0,1,\n2,-200,\n4,2,\n6,NA,\n8,6,\n"
    found = inspect(content, "--json", "--missing", "-200")
    assert (found["rows"], found["dt"], found["findings"]) == (5, 2, [])
    assert found["columns"]["y"] == {"kind": "number", "missing": 2, "mean": 3, "min": 1, "max": 6}
    assert (found["columns"]["unused"]["mean"], found["columns"]["unused"]["missing"]) == (None, 5)
    assert "--missing -200" in inspect(content)


@pytest.mark.parametrize(
    ("content", "dt", "finding"),
    [
        ("time,y\n0,1\n2,2\n4,3\n10,2\n", 2, "gap from 4 to 10"),
        ("time,y\n6,1\n4,2\n2,3\n0,2\n", 2, "--reverse"),
        ("day,y\n1/2/2024,1\n2/2/2024,2\n3/2/2024,3\n4/2/2024,2\n", None, "--date-order dmy"),
        ("t,time,y\n0,0,1\n1,2,2\n2,4,3\n3,6,2\n", None, "'t', 'time'"),
        ("age,y\n10,1\n20,2\n30,3\n40,2\n", None, "'age' is evenly spaced"),
        ("u,y\n1,1\n2x,2\n3,3\n5,2\n", None, "line 3, column 'u'"),
    ],
)
def test_inspect_reports_what_read_would_refuse(content, dt, finding):
    found = inspect(content, "--json")
    assert (found["rows"], found["dt"], found["columns"]["y"]["mean"]) == (4, dt, 2)
    assert finding in found["findings"][0]


def test_inspect_pools_a_folder():
    Path("one.csv").write_text("y,u\n1,5\n2,5\n")
    Path("two.csv").write_text("y\n3\nNA\n4\n5\n")
    found = json.loads(CliRunner().invoke(app, ["inspect", ".", "--json"]).stdout)
    assert (found["rows"], found["trajectories"], found["columns"]["u"]["missing"]) == (6, 2, 4)
    assert found["columns"]["y"]["mean"] == pytest.approx(3)


def test_inspect_shows_names_as_text():
    shown = inspect("[/bold]:smile:,\x1b[2Jy\n1,2\n3,5\n")
    assert "[/bold]:smile:" in shown
    assert "\x1b" not in shown


def test_commands_load_no_heavy_library_before_they_run():
    code = "import sys, boltzdyn.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow"} & set(loaded)


def test_python_commands_and_manual_have_the_same_options():
    everything = Reading(
        ("Date, UTC", 'a "b"'), "run", ("-200", "x"), 0.5, "grid", True, "dmy", ",", "-1", "ct"
    )
    probe, seen = typer.Typer(), []

    @probe.command()
    @reads_files
    def command(reading: Reading) -> None:
        seen.append(reading)

    for reading in (everything, Reading()):
        CliRunner().invoke(probe, reading_arguments(reading), catch_exceptions=False)
    assert seen == [everything, Reading()]
    names = [field.name for field in fields(Reading)]
    assert list(signature(bd.read).parameters)[3:] == names


def test_results_return_to_their_rows_beside_the_keys_as_written():
    LOG.write_text("Run;Zeit;y\nb;3,0;1\na;1,0;2\nb;2,0;3\nb;2,0;4\na;0,0;5\nb;0,0;6\n")
    table = read_table([LOG], ["y"], [], Reading(episode="run", timing="grid", reverse=True))
    assert (table.trajectory.tolist(), table.step.tolist()) == (
        [0, 1, -1, 0, 1, 0],
        [3, 1, -1, 2, 0, 0],
    )
    write_csv(
        Path("out.csv"), beside_keys(table, {"y": table.per_row(table.data.states)[:, 0] / 2})
    )
    assert Path("out.csv").read_text() == (
        'Run,Zeit,y\nb,"3,0",0.5\na,"1,0",1\nb,"2,0",NaN\nb,"2,0",2\na,"0,0",2.5\nb,"0,0",3\n'
    )


def test_rows_of_several_files_and_pieces_are_told_apart():
    LOG.write_text("y\n1\n")
    np.savez("runs.npz", y=np.array([[[2], [3], [4]], [[5], [6], [7]]]))
    table = read_table([LOG, Path("runs.npz")], ["y"])
    write_csv(Path("out.csv"), beside_keys(table, {"y": table.per_row(table.data.states)[:, 0]}))
    assert written()[:2] == [["file", "trajectory", "y"], ["log.csv", "", "1"]]
    assert written()[4:6] == [["runs.npz", "1", "4"], ["runs.npz", "2", "5"]]


def test_a_guarded_name_reads_back():
    write_csv(Path("out.csv"), {"=1+1": np.array([-1.5, np.nan, 1e-9])})
    assert written() == [["'=1+1"], ["-1.5"], ["NaN"], ["1e-9"]]
    np.testing.assert_array_equal(bd.read("out.csv", "=1+1").states[0][:, 0], [-1.5, np.nan, 1e-9])


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text("=+-@\t\r\n ,;\"'a(", min_size=1, max_size=6))
def test_no_name_or_cell_becomes_a_formula(text):
    write_csv(Path("out.csv"), {text: pa.array([text])})
    (name,), (cell,) = written()
    assert name == cell in (text, "'" + text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
