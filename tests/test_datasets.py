"""Public data sets: fetching them, and what their loaders give."""

import gzip
import hashlib
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePath
from unittest import mock

import numpy as np
import pytest
from scipy import signal

import boltzdyn as bd
from boltzdyn import caches, registry
from boltzdyn.data.environments import episodes
from boltzdyn.data.public import balls
from boltzdyn.data.public.fetch import fetch
from boltzdyn.data.split import Split
from boltzdyn.evaluation.free_runs import rmse
from boltzdyn.studies.flow import Execution, Flow
from pipeline import ROOT

DATASETS = registry.named(registry.DatasetEntry)
SHA = hashlib.sha256(b"content").hexdigest()
FOLDER = os.environ.get("BOLTZDYN_DATA")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("BOLTZDYN_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BOLTZDYN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(caches.READ_ONLY, "")
    (tmp_path / "plain").write_bytes(b"content")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(b"content"))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as own:
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{own.server_port}"
        own.shutdown()


@pytest.mark.parametrize("name", ["plain", "packed.gz"])
def test_a_file_is_downloaded_once_and_checked(server, tmp_path, name):
    with pytest.raises(bd.BoltzdynError, match=r"(?i)sha256|checksum"):
        fetch(name, f"{server}/{name}", "0" * 64)
    assert fetch(name, f"{server}/{name}", SHA) == b"content"
    (tmp_path / name).unlink()
    assert fetch(name, f"{server}/{name}", SHA) == b"content"
    with pytest.raises(bd.BoltzdynError, match="set BOLTZDYN_DATA"):
        fetch(f"other-{name}", f"{server}/{name}", SHA)


def test_a_node_reads_the_cache_without_a_network_or_the_right_to_write(server, tmp_path):
    fetch("set/plain", f"{server}/plain", SHA)
    assert (tmp_path / "cache/data/set/plain").read_bytes() == b"content"
    (tmp_path / "plain").unlink()

    def refuse(*_, dir, **__):  # root can write anywhere
        raise PermissionError(dir)

    with (
        mock.patch.dict(os.environ),
        mock.patch.multiple("tempfile", TemporaryFile=refuse, NamedTemporaryFile=refuse),
    ):
        assert fetch("set/plain", f"{server}/plain", SHA) == b"content"
        caches.make_writable(tmp_path / "fallback")
        assert caches.folder().is_relative_to(tmp_path / "fallback")
        assert fetch("set/plain", f"{server}/plain", SHA) == b"content"


def test_the_login_node_downloads_before_any_job_runs(server, tmp_path, monkeypatch):
    files = DATASETS["gas-furnace"].files
    (name,) = files
    monkeypatch.setitem(files, name, {"address": f"{server}/plain", "sha256": SHA})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gas.yaml").write_text(
        "{title: Gas, datasets: {gas: {source: gas-furnace}}, runs: [{model: arx}], exhibits: []}"
    )
    with mock.patch.dict(os.environ):
        flow = Flow({"study": "gas.yaml"}, ROOT, str, Execution(cluster=True))
        assert flow.pending
        flow.start(1)
        flow.finish(False)
    assert (tmp_path / "cache/data" / name).read_bytes() == b"content"


def test_a_damaged_download_is_replaced(server, tmp_path):
    fetch("packed.gz", f"{server}/packed.gz", SHA)
    (tmp_path / "cache/data/packed.gz").write_bytes(b"cut short")
    assert fetch("packed.gz", f"{server}/packed.gz", SHA) == b"content"


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(bd.BoltzdynError, match=r"Cannot keep plain in .* Set BOLTZDYN_CACHE"):
        fetch("plain", f"{server}/plain", SHA)


def test_a_local_folder_takes_the_place_of_the_network(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BOLTZDYN_DATA", str(tmp_path))
    assert fetch("packed.gz", f"{server}/none", SHA) == b"content"
    with pytest.raises(bd.BoltzdynError, match=r"lacks .*other\. Download it from"):
        fetch("other", f"{server}/plain", SHA)


def load(name):
    entry = DATASETS[name]
    if entry.files and not FOLDER:
        pytest.skip("BOLTZDYN_DATA is not set")
    files = {PurePath(file).name: fetch(file, **source) for file, source in entry.files.items()}
    return entry.implementation()(files)


def test_the_ecg_is_denoised_better_than_by_a_local_wiener_filter():
    known, clean = (split.data.states[0][:10_000] for split in load("ecg")[:2])
    seen = clean + 0.15 * np.random.default_rng(0).standard_normal(clean.shape)
    model = bd.create("var", history=8).fit(bd.Trajectories([known]))
    found = model.denoise(bd.Trajectories([seen]))[0][:, 0]
    rivals = (signal.wiener(seen[:, 0], rows) for rows in (3, 5, 9, 15))
    ours, *theirs = (np.sqrt(np.mean((own - clean[:, 0]) ** 2)) for own in (found, *rivals))
    assert ours < min(0.07, *theirs)


@pytest.mark.parametrize("name", [name for name in DATASETS if name != "mnist-grey"])
def test_a_data_set_is_as_its_entry_says_and_survives_the_store(name, tmp_path):
    entry, splits = DATASETS[name], load(name)
    assert sum(len(piece) for split in splits for piece in split.data.states) == pytest.approx(
        entry.rows, rel=0.2
    )
    part = splits[2].thinned(2, 30)
    part.write(tmp_path / "test.npz")
    back = Split.read(tmp_path / "test.npz")
    assert sum(back.data.widths) == entry.columns
    assert (back.data.actions is not None, back.labels is not None) == (
        entry.actions,
        entry.labels or entry.faults,
    )
    assert (back.data.labels is not None) == entry.classes
    np.testing.assert_array_equal(back.data.states[0], splits[2].data.states[0][::2][:30])


@pytest.mark.parametrize(
    ("name", "known"), [("mushrooms", -34.23), ("silhouettes", -380.06), ("chorales", -11.06)]
)
def test_independent_bits_score_what_they_are_known_to(name, known):
    train, _, test = load(name)
    assert bd.create("independent").fit(train.cases).log_likelihood(
        test.cases
    ).mean == pytest.approx(known, rel=5e-3)


def test_arx_scores_what_it_is_known_to_on_the_silverbox():
    train, _, test = load("silverbox")
    model = bd.create("arx", history=10, input_delay=0).fit(train.data)
    part = test.thinned(1, 5000).data
    assert rmse(model.simulate(part, 50, 1).mean, part.states)[0] == pytest.approx(6.95, rel=0.15)


def test_balls_stay_in_their_box_and_keep_their_energy():
    paths = balls.paths(np.random.default_rng(0), 20)
    assert 0 < paths.min() < paths.max() < 1
    energies = np.sum(np.diff(paths, axis=1) ** 2, axis=(2, 3))
    assert np.median(energies[:, -10:].max(axis=1) / energies[:, :10].max(axis=1)) == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    ("environment", "observe", "columns"),
    [
        ("Pendulum-v1", "vector", (3, 1)),
        ("MountainCar-v0", "pixels", (36, 3)),
        ("FrozenLake-v1", "vector", (16, 4)),
    ],
)
def test_an_environment_gives_repeatable_episodes_that_differ_between_splits(
    environment, observe, columns
):
    counts = dict.fromkeys(("train", "validation", "test"), 2)
    (train, _, test), (again, *_) = (
        episodes({}, environment, observe, 6, 4, 0, counts) for _ in range(2)
    )
    assert (train.data.states[0].shape[1], train.data.actions[0].shape[1]) == columns
    np.testing.assert_array_equal(train.cases, again.cases)
    assert not np.array_equal(
        *(np.concatenate(own.data.actions) for own in (train, test)), equal_nan=True
    )


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
def test_the_top_layer_of_a_deep_machine_follows_the_digits():
    digits = load("mnist")[1].cases[:2000]
    model = bd.create("dbm", hidden=[500, 50]).fit(digits, epochs=20, batch_size=100)
    assert model.transform(digits[:300]).std(axis=0).mean() > 0.02
