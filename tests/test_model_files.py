"""Model files: those of format version 1 must always open, and no damage may crash the reader.

`python tests/test_model_files.py` writes the fixtures that are missing. Never replace one.
"""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import boltzdyn as bd
from boltzdyn import storage

FOLDER = Path(__file__).parent / "models" / "version1"
STEPS = np.arange(40.0)
DATA = bd.Trajectories([np.c_[np.sin(STEPS), np.cos(STEPS**1.1)]], [np.sin(STEPS**2)], dt=0.5)
FAMILIES = {
    "frbm": (
        {"hidden": 2, "action_factors": 2, "state_factors": 2},
        lambda m: m.predict(DATA).std[0],
    ),
    "dbm": ({"hidden": (2, 2)}, lambda m: m.log_likelihood(DATA).values[0]),
    "rnn-rbm": ({"hidden": 2, "memory": 2}, lambda m: m.log_likelihood(DATA).values[0]),
    "diffusion-network": ({"hidden": 0}, lambda m: m.log_likelihood(DATA).values[0]),
    "hopfield": ({}, lambda m: m.energy(np.sign(DATA.states[0] - 0.1))),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_model_of_format_version_1_gives_the_results_that_it_gave(name):
    found = FAMILIES[name][1](bd.load(FOLDER / f"{name}.npz"))
    assert_allclose(found, np.loadtxt(FOLDER / f"{name}.txt"), rtol=1e-3, atol=1e-4)


def loads_or_is_refused(path, name):
    try:
        FAMILIES[name][1](bd.load(path))
    except bd.BoltzdynError as error:
        return str(error)
    return None


@given(st.sampled_from(list(FAMILIES)), st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused_or_still_right(tmp_path_factory, name, place, cut):
    content, path = (
        bytearray((FOLDER / f"{name}.npz").read_bytes()),
        tmp_path_factory.getbasetemp() / "altered.npz",
    )
    content[index := int(place * len(content))] ^= 0x55
    path.write_bytes(content[:index] if cut else content)
    if loads_or_is_refused(path, name) is None:
        assert_allclose(
            FAMILIES[name][1](bd.load(path)), np.loadtxt(FOLDER / f"{name}.txt"), 1e-3, 1e-4
        )


@pytest.mark.parametrize("name", FAMILIES)
def test_an_array_of_another_shape_is_refused_on_loading(name, tmp_path):
    metadata, arrays = storage.read_arrays(FOLDER / f"{name}.npz", "model")
    for key in (key for key in arrays if key.startswith("parameters/")):
        storage.write_arrays(
            tmp_path / "m.npz", "model", metadata, arrays | {key: np.zeros((7, 7, 7))}
        )
        with pytest.raises(bd.BoltzdynError, match="damaged"):
            bd.load(tmp_path / "m.npz")


def test_a_file_that_claims_a_vast_array_is_refused_before_it_is_made(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
    )
    (path := tmp_path / "vast.npz").write_bytes((FOLDER / "hopfield.npz").read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("parameters/vast.npy", header.getvalue())
    with pytest.raises(bd.BoltzdynError, match="more than it holds"):
        bd.load(path)


if __name__ == "__main__":
    for name, (options, result) in FAMILIES.items():
        if not (FOLDER / f"{name}.npz").exists():
            model = bd.create(name, **options)
            model.fit(np.sign(DATA.states[0][:1] - 0.1)) if name == "hopfield" else model.fit(
                DATA, epochs=2
            )
            model.save(FOLDER / f"{name}.npz")
            np.savetxt(FOLDER / f"{name}.txt", result(model), "%.6g")
