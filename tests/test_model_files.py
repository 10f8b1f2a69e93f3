"""No damage to a model file may crash the reader, or pass for a sound model."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boltzdyn as bd
from stored.questions import VERSION1, check_answers

FOLDER = VERSION1 / "models"
FAMILIES = {  # each with a question that draws nothing
    "frbm": "predict",
    "dbm": "transform",
    "rnn-rbm": "log_likelihood",
    "diffusion-network": "drift",
    "hopfield": "energy",
}


@given(st.sampled_from(list(FAMILIES)), st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused_or_still_right(tmp_path_factory, name, place, cut):
    content, path = (
        bytearray((FOLDER / f"{name}.npz").read_bytes()),
        tmp_path_factory.getbasetemp() / "altered.npz",
    )
    content[index := int(place * len(content))] ^= 0x55
    path.write_bytes(content[:index] if cut else content)
    with suppress(bd.BoltzdynError):
        check_answers(bd.load(path), name, [FAMILIES[name]])


@pytest.mark.parametrize("name", FAMILIES)
def test_an_array_of_another_shape_is_refused_on_loading(name, tmp_path):
    with np.load(FOLDER / f"{name}.npz") as file:  # storage would stamp it with today's version
        arrays = dict(file)
    keys = [key for key in arrays if key.startswith("parameters/")]
    assert keys
    for key in keys:
        np.savez(tmp_path / "m.npz", **arrays | {key: np.zeros((7, 7, 7))})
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
