"""What commands and models write over and through, and how commands end on a bad day."""

import errno
import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import boltzdyn as bd
from boltzdyn import caches, storage
from boltzdyn.cli import ending
from boltzdyn.identification.holdout import Holdout

FIT = "fit log.csv --states y --actions u --model arx --history 1 --input-delay 1"
TABLES = ("predict", "simulate", "infer-actions", "score", "fill", "evaluate")


def write_log(name, seed=0, gaps=False):
    random = np.random.default_rng(seed)
    moves, level = random.normal(size=60), np.zeros(60)
    for step in range(1, 60):
        level[step] = 0.7 * level[step - 1] + moves[step - 1] + 0.1 * random.normal()
    level[[20, 21, 40] if gaps else []] = np.nan
    pd.DataFrame({"time": range(60), "y": level, "u": moves}).to_csv(name, index=False)


def fitted(name="log.csv", history=1):
    return bd.create("arx", history=history).fit(bd.read(name, "y", "u"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(caches, "folder", lambda: tmp_path / "cache")
    write_log("log.csv")
    write_log("gaps.csv", gaps=True)
    fitted().save("m.npz")


@pytest.mark.parametrize("command", TABLES)
def test_a_table_replaces_no_log_and_no_model_unless_forced(typed, command):
    fitted(history=2).save("other.npz")
    before = contents()
    for name in ("log.csv", "other.npz"):
        assert f"{name} exists" in typed(f"{command} m.npz gaps.csv --out {name}", 2).err
    assert contents() == before
    Path("log.csv").chmod(0o640)
    typed(f"{command} m.npz gaps.csv --out log.csv --force")
    assert Path("log.csv").read_bytes() != before[Path("log.csv")]
    assert stat.S_IMODE(Path("log.csv").stat().st_mode) == 0o640


def test_a_model_replaces_only_a_model(typed):
    np.savez("arrays.npz", metadata=np.arange(3))
    storage.write_arrays(Path("run.npz"), "checkpoint", {}, {})
    before = contents()
    for name in ("gaps.csv", "arrays.npz", "run.npz"):
        assert "is not a boltzdyn model" in typed(f"{FIT} --out {name}", 2).err
    assert contents() == before
    Path("empty").touch()
    for name in ("m.npz", "empty", "gaps.csv --force", "n" * 250):
        typed(f"{FIT} --out {name}")
        assert bd.load(name.split()[0]).name == "arx"
    Path("m.npz").chmod(0o444)
    assert "read-only" in typed(f"{FIT} --out m.npz", 2).err


@pytest.mark.parametrize("out", ["log.csv", "soft", "hard", "here/log.csv", "new/../log.csv"])
def test_an_input_is_known_under_any_name(typed, out):
    Path("soft").symlink_to("log.csv")
    Path("hard").hardlink_to("log.csv")
    Path("here").symlink_to(".")
    before = Path("log.csv").read_bytes()
    assert "would overwrite the input" in typed(f"fill m.npz log.csv --out {out}", 2).err
    assert Path("log.csv").read_bytes() == before


def test_any_commands_table_may_be_replaced_until_the_user_has_changed_it(typed):
    for command in (*TABLES, "fill"):
        typed(f"{command} m.npz gaps.csv --out o.csv")
    first = Path("o.csv").read_text()
    fitted(history=2).save("m.npz")
    typed("fill m.npz gaps.csv --out o.csv")
    assert Path("o.csv").read_text() != first
    Path("o.csv").write_text(first + "60,1,1\n")
    assert "o.csv exists" in typed("fill m.npz gaps.csv --out o.csv", 2).err


@pytest.mark.parametrize("command", TABLES)
def test_a_command_can_be_repeated_without_a_cache(typed, monkeypatch, command):
    monkeypatch.setattr(caches, "folder", lambda: Path("log.csv", "cache"))
    typed(f"{command} m.npz gaps.csv --out o.csv")
    if command != "fill":  # whose heading is a log's, so that only the same result is known again
        fitted(history=2).save("m.npz")
    typed(f"{command} m.npz gaps.csv --out o.csv")
    assert len(pd.read_csv("o.csv")) == (1 if command == "evaluate" else 60)


@pytest.mark.parametrize("command", ["predict", "score", "fill"])
def test_a_table_among_the_logs_of_a_folder_is_no_log(typed, command):
    Path("logs").mkdir()
    write_log("logs/a.csv")
    typed(f"{command} m.npz logs --out logs/o.csv")
    first = Path("logs/o.csv").read_text()
    assert "o.csv is left out" in typed(f"{command} m.npz logs --out logs/o.csv").err
    assert Path("logs/o.csv").read_text() == first
    Path("logs/a.csv").unlink()
    assert len(bd.read("logs")) == 1


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_plot_replaces_only_a_plot(typed, kind):
    from matplotlib.figure import Figure

    Figure((1, 1)).savefig(f"mine.{kind}")
    assert "is not a picture that" in typed(f"score m.npz log.csv --plot mine.{kind}", 2).err
    typed(f"score m.npz log.csv --plot mine.{kind} --force")
    assert "exists" not in typed(f"score m.npz absent.csv --plot mine.{kind}", 2).err


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_plot_from_before_plots_were_marked_is_known_by_its_size(typed, kind):
    from matplotlib.figure import Figure

    for columns in range(1, 7):
        Figure((10, 1 + 1.8 * columns)).savefig(f"old.{kind}", dpi=120)
        said = typed(f"score m.npz absent.csv --plot old.{kind}", 2).err
        assert ("is not a picture that" in said) == (columns == 5)  # a square is too common


def test_a_document_that_includes_a_plot_is_no_plot(typed):
    typed("score m.npz log.csv --plot plot.pdf")
    Path("paper.pdf").write_bytes(b"%PDF-1.5\n" + Path("plot.pdf").read_bytes())
    assert "is not a picture that" in typed("score m.npz log.csv --plot paper.pdf", 2).err


def test_a_log_that_was_filled_in_place_is_still_the_users(typed):
    typed("fill m.npz gaps.csv --out gaps.csv --force")
    for command in ("predict", "fill"):
        assert "gaps.csv exists" in typed(f"{command} m.npz log.csv --out gaps.csv", 2).err


def test_the_file_that_is_checked_is_the_one_that_is_written(typed, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert "gaps.csv exists" in typed(f"{FIT} --out ~/gaps.csv", 2).err
    typed("score ~/m.npz log.csv --out=~/o.csv")
    typed(f"{FIT} --out ~new.npz")
    assert {"o.csv", "~new.npz"} <= {path.name for path in contents()}


def test_save_replaces_no_recording_unless_forced():
    np.savez("replay.npz", states=np.eye(2), metadata={"seed": 0})
    Path("link.npz").symlink_to("log.csv")
    model, before = fitted(), contents()
    for name in ("log.csv", "replay.npz", "link.npz"):
        with pytest.raises(bd.BoltzdynError, match="force=True"):
            model.save(name)
    assert contents() == before
    Path("empty").touch()
    Path("cut.npz").write_bytes(before[Path("m.npz")][:100])
    for name in ("m.npz", "empty", "cut.npz", "log.csv"):
        model.save(name, force=name == "log.csv")
        assert bd.load(name).name == "arx"


def test_links_are_written_through_and_fifos_to(typed):
    Path("link.npz").symlink_to(Path("far", "real.npz"))  # which is not there yet
    for _ in range(2):
        typed(f"{FIT} --out link.npz")
    assert Path("link.npz").is_symlink()
    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    typed(f"{FIT} --out fifo")
    assert os.read(reader, 2**16) == Path("far", "real.npz").read_bytes()
    typed("fill m.npz gaps.csv --out fifo")
    assert os.read(reader, 2**16).decode() == typed("fill m.npz gaps.csv").out
    os.close(reader)
    assert Path("fifo").is_fifo()


def test_the_file_that_standard_output_goes_to_is_added_to():
    Path("all.txt").write_text("before\n")
    kept = os.dup(1)
    with Path("all.txt").open("a") as file:
        os.dup2(file.fileno(), 1)
        try:
            storage.write_text(Path("all.txt"), "after\n")
        finally:
            os.dup2(kept, 1)
            os.close(kept)
    assert Path("all.txt").read_text() == "before\nafter\n"


@pytest.mark.parametrize("out", ["log.csv/m.npz", "log.csv/new/m.npz", "loop", "n" * 300, "."])
def test_an_unwritable_path_is_refused_before_training(typed, monkeypatch, out):
    Path("loop").symlink_to("loop")
    monkeypatch.delattr(Holdout, "run")
    assert typed(f"{FIT} --out {out}", 2).err.startswith(f"Error: Cannot write {out}: ")


def test_a_model_that_cannot_be_saved_is_kept_elsewhere(typed, monkeypatch):
    finish = Holdout.run

    def block_the_folder(*arguments):
        Path("models").write_text("no folder")
        return finish(*arguments)

    monkeypatch.setattr(Holdout, "run", block_the_folder)
    line = typed(f"{FIT} --out models/m.npz", 2).err.splitlines()[-1]
    assert "Cannot write models/m.npz" in line
    assert bd.load(line.partition("is kept in ")[2]).name == "arx"


def train(checkpoint, epochs=2):
    model = bd.create("rbm", hidden=2)
    return model.fit(np.eye(4), epochs=epochs, checkpoint=checkpoint, checkpoint_seconds=0)


@pytest.mark.parametrize("name", ["run.npz", "run.previous.npz"])
def test_a_checkpoint_never_takes_the_place_of_a_model(name):
    train("run.npz").save(name)
    before = contents()
    with pytest.raises(bd.BoltzdynError, match=f"{name} is a model file, not a checkpoint"):
        train("run.npz")
    with pytest.raises(bd.BoltzdynError, match="another name"):
        train("log.csv")
    assert contents() == before


def test_a_checkpoint_goes_through_a_link_and_must_be_a_file_that_can_be_written():
    Path("link.npz").symlink_to("real.npz")
    train("link.npz")
    assert Path("link.npz").is_symlink()
    assert storage.read_arrays(Path("real.npz"), "checkpoint")[0]["progress"]["epoch"] == 2
    os.mkfifo("fifo")
    with pytest.raises(bd.BoltzdynError, match="fifo is not a checkpoint"):
        train("fifo")
    model = bd.create("rbm", hidden=2)
    with pytest.raises(bd.BoltzdynError, match="Cannot write"):
        model.fit(np.eye(4), epochs=3, checkpoint="log.csv/run.npz")
    assert not model.curves


class Failing(io.RawIOBase):
    def __init__(self, number):
        self.number = number

    def writable(self):
        return True

    def write(self, content):
        raise OSError(self.number, os.strerror(self.number))


def failing(number):
    return io.TextIOWrapper(io.BufferedWriter(Failing(number)), "utf-8")


@pytest.mark.parametrize(
    "line", ["--help", "models --json", "inspect log.csv", "score m.npz log.csv"]
)
def test_standard_output_may_be_full_or_closed(typed, monkeypatch, line):
    for stream, cause in (
        (failing(errno.ENOSPC), "No space left on device"),
        (None, "it is closed"),
    ):
        monkeypatch.setattr(sys, "stdout", stream)
        assert typed(line, 2).err.endswith(f"Error: Cannot write to standard output: {cause}.\n")
    monkeypatch.setattr(sys, "stdout", stream := failing(errno.EPIPE))
    assert "Error" not in typed(line, 141).err
    assert stream.closed  # so that Python does not try again as it exits


def test_a_fit_outlives_its_standard_error(typed, monkeypatch):
    monkeypatch.setattr(sys, "stderr", failing(errno.EPIPE))
    typed(f"{FIT} --out new.npz")
    assert bd.load("new.npz").name == "arx"


def wrapped_interrupt():
    error = SystemError("returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    return error


@pytest.mark.parametrize(
    ("error", "line", "status"),
    [
        (KeyboardInterrupt(), "Interrupted.", 130),
        (wrapped_interrupt(), "Interrupted.", 130),
        (MemoryError(), "Error: out of memory. Use a smaller model or file.", 2),
        (OSError(errno.EIO, "Input/output error", "x"), "Error: x: Input/output error.", 2),
    ],
)
def test_any_failure_is_one_line(typed, monkeypatch, error, line, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(Holdout, "run", fail)
    assert typed(f"{FIT} --out new.npz", status).err.splitlines()[1:] == [line]


@pytest.mark.parametrize("asked", ["", "1"])
def test_a_fault_of_our_own_shows_its_place_only_on_request(monkeypatch, capsys, asked):
    monkeypatch.setenv(ending.TRACEBACK, asked)
    with pytest.raises(SystemExit, match="2"), ending.plain_endings():
        raise ValueError("two\nlines")
    said = capsys.readouterr().err
    assert ("Traceback" in said) if asked else (said.count("\n") == 1 and "two lines" in said)


@pytest.mark.parametrize("line", ["run quick", "clean", "reproduce a.csv", "verify a --recompute"])
def test_on_windows_a_command_that_needs_posix_says_so(typed, monkeypatch, line):
    monkeypatch.setattr(sys, "platform", "win32")
    (said,) = typed(line, 2).err.splitlines()
    assert "needs POSIX" in said


def test_the_other_commands_and_the_library_import_nothing_that_windows_lacks():
    script = """
import builtins, importlib, pkgutil
load = builtins.__import__

def refusing(name, globals=None, *rest, **named):
    ours = (globals or {}).get("__name__", "").startswith("boltzdyn")
    assert not (ours and name in ("fcntl", "resource", "pwd", "grp", "termios", "pty")), name
    return load(name, globals, *rest, **named)

builtins.__import__ = refusing
import boltzdyn
for name in boltzdyn.__all__:
    getattr(boltzdyn, name)
for package in ("cli", "provenance", "identification", "models"):
    found = importlib.import_module(f"boltzdyn.{package}")
    for module in pkgutil.walk_packages(found.__path__, f"{found.__name__}."):
        importlib.import_module(module.name)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
