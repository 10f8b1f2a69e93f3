"""Workbooks, Parquet, arrays and images, and the limits on their size."""

import struct
import zipfile
import zlib
from datetime import datetime, timedelta
from pathlib import Path

import h5py
import imagecodecs
import matio
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat

import boltzdyn as bd
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.read import ReadingWarning
from boltzdyn.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::boltzdyn.data.readers.read.ReadingWarning")

LEVEL, PUMP = np.array([1.234, np.nan, 2.345, 3.456]), np.array([3, -2, 1, 0], np.int16)
STAMPS = [datetime(2024, 1, 2, 23, 59) + timedelta(seconds=30 * row) for row in range(4)]
FRAMES = np.random.default_rng(0).integers(0, 256, (12, 9, 10), np.uint8)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(name)


def cell(arrays):
    held = np.empty(len(arrays), object)
    held[:] = arrays
    return held


def save_log(name):
    arrays = {"time": 30.0 * np.arange(4), "level": LEVEL, "pump": PUMP}
    if name == "log.xlsx":
        levels = [None if np.isnan(level) else level for level in LEVEL]
        rows = zip(STAMPS, levels, PUMP.tolist(), ["0,5"] * 4, strict=True)
        save_workbook(name, notes=[["Tank 3"]], log=[["Title"], [], [*arrays, "typed"], *rows])
    elif name == "log.parquet":
        stamps = pa.array(STAMPS, pa.timestamp("ns", "Europe/Berlin"))
        parquet.write_table(pa.table({**arrays, "time": stamps, "tags": [[1]] * 4}), name)
    elif name == "log.npz":
        np.savez_compressed(name, **{**arrays, "time": np.array(STAMPS, "M8[s]")}, gain=[1, 2])
    elif name == "log.npy":
        np.save(name, np.rec.fromarrays(arrays.values(), dtype=[(key, ">f8") for key in arrays]))
    elif name == "log.mat":
        savemat(name, {"level": LEVEL, "pump": PUMP[:, None], "Ts": 30}, do_compression=True)
    elif name == "new.mat":
        matio.save_to_mat(name, {"log": arrays}, version="v7.3")
    elif name == "log.h5":
        with h5py.File(name, "w") as file:
            file["rig/level"], file["rig/pump"], file.attrs["dt"] = LEVEL, PUMP, 30
    elif name == "big-endian.mat":
        with Path(name).open("wb") as file:
            for key, array in arrays.items():
                file.write(struct.pack(">5i", 1000, 4, 1, 0, len(key) + 1) + key.encode() + b"\0")
                file.write(array.astype(">f8").tobytes())
    else:
        np.savetxt(name, np.column_stack([*arrays.values()]), header=" ".join(arrays))
    return name


BINARY = ["log.xlsx", "log.parquet", "log.npz", "log.npy", "log.mat", "big-endian.mat"]
BINARY += ["new.mat", "log.h5"]


@pytest.mark.parametrize("name", [*BINARY, "log.txt"])
def test_every_format_gives_the_same(name):
    data = bd.read(save_log(name), "Level", "pump")
    assert_array_equal(data.states[0][:, 0], LEVEL)
    assert_array_equal(data.actions[0][:, 0], PUMP)
    assert data.dt == 30


@pytest.mark.parametrize("name", BINARY)
def test_a_file_cut_short_is_refused(tmp_path, name):
    content = (tmp_path / save_log(name)).read_bytes()
    for part in (0.05, 0.5, 0.97):
        (tmp_path / name).write_bytes(content[: int(part * len(content))])
        with pytest.raises(InputError, match=name):
            bd.read(name, "level", "pump")


def test_the_content_tells_the_format(tmp_path):
    (tmp_path / save_log("log.npz")).rename("log.dat")
    assert bd.read("log.dat").names == ("level", "pump")


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (b"\xd0\xcf\x11\xe0", "xlsx or CSV"),
        (b"\x80\x04", "pickle"),
    ],
)
def test_other_formats_get_advice(tmp_path, start, advice):
    (tmp_path / "log").write_bytes(start + bytes(99))
    with pytest.raises(InputError, match=advice):
        bd.read("log")


def test_a_worksheet_is_chosen_by_its_columns_or_asked():
    save_workbook("book.xlsx", one=[["y"], [1], [2]], two=[["y", "u"], [3, 4], ["x", 6], [7, 8]])
    with pytest.raises(InputError, match=r"'one', 'two'.*--sheet"):
        bd.read("book.xlsx", "y")
    assert_array_equal(bd.read("book.xlsx", "y", sheet="One").states[0], [[1], [2]])
    with pytest.raises(InputError, match="sheet 'two', row 3, column 'y'"):
        bd.read("book.xlsx", "y", "u")


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.savez("log.npz", y=LEVEL, trap=np.array([Trap()] * 4))
    assert bd.read("log.npz").names == ("y",)
    with pytest.raises(InputError, match="pickled"):
        bd.read("log.npz", "trap")
    assert not (tmp_path / "sprung").exists()


def test_other_arrays_settle_which_axis_is_time():
    matrix = np.arange(10.0).reshape(2, 5)
    np.savez("log.npz", y=matrix, u=np.arange(5))
    data = bd.read("log.npz", "y", "u")
    assert_array_equal(data.states[0], matrix.T)
    assert data.names == ("y_1", "y_2", "u")
    assert_array_equal(bd.read("log.npz", "y_2").states[0][:, 0], matrix[1])

    np.save("alone.npy", matrix)
    with pytest.raises(InputError, match=r"\(2, 5\).*--axes tc.*--axes ct"):
        bd.read("alone.npy")
    assert_array_equal(bd.read("alone.npy", axes="ct").states[0], matrix.T)
    assert_array_equal(bd.read("alone.npy", axes="et").states, matrix[..., None])


def test_arrays_of_unequal_length_are_refused():
    np.savez("log.npz", y=np.arange(5), u=np.arange(4))
    with pytest.raises(InputError, match=r"'y' has the shape \(5,\); 'u' has the shape \(4,\)"):
        bd.read("log.npz", "y", "u")


def test_a_first_axis_of_episodes():
    states, actions = np.arange(60.0).reshape(3, 10, 2), np.arange(30.0).reshape(3, 10)
    np.savez("log.npz", y=states, u=actions, label=np.arange(3))
    assert_array_equal(bd.read("log.npz", "y").states, states)
    assert_array_equal(bd.read("log.npz", "y", "u").actions, actions[..., None])


def test_matlab_cells_structs_and_sparse_matrices():
    pieces = [np.arange(6.0).reshape(2, 3), np.arange(8.0).reshape(2, 4)]
    contents = {"runs": cell(pieces), "log": {"level": LEVEL}, "rare": sparse.eye_array(4, 2)}
    savemat("log.mat", contents)
    assert [x.T.tolist() for x in bd.read("log.mat", "runs").states] == [x.tolist() for x in pieces]
    data = bd.read("log.mat", "log.level", "rare")
    assert_array_equal(data.states[0][:, 0], LEVEL)
    assert_array_equal(data.actions[0], np.eye(4, 2))


def test_images_in_arrays():
    np.savez("log.npz", seen=FRAMES, push=np.arange(12))
    np.savez("colour.npz", seen=np.stack([FRAMES] * 3, axis=-1))
    savemat("log.mat", {"seen": FRAMES.transpose(1, 2, 0), "push": np.arange(12)})
    for name in ("log.npz", "log.mat"):
        data = bd.read(name, actions="push")
        assert data.frame_shape == (9, 10)
        assert_array_equal(data.states[0], FRAMES.reshape(12, -1))
    assert bd.read("colour.npz").frame_shape == (9, 10, 3)


def test_images_or_episodes_is_said_or_asked():
    np.save("bytes.npy", FRAMES)
    with pytest.warns(ReadingWarning, match="--axes thw"):
        assert bd.read("bytes.npy").frame_shape == (9, 10)
    np.save("floats.npy", FRAMES / 255)
    with pytest.raises(InputError, match=r"--axes thw.*--axes etc"):
        bd.read("floats.npy")
    assert len(bd.read("floats.npy", axes="etc")) == 12


def save_frames(folder, frames=FRAMES):
    folder.mkdir(parents=True)
    for step, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"frame{step}.png")
    return folder


def test_folders_of_images_with_a_table_of_actions(tmp_path):
    for name, frames in (("run10", FRAMES[:3]), ("run9", FRAMES)):
        rows = "".join(f"{step / 2},{-step}\n" for step in range(len(frames)))
        (save_frames(tmp_path / "runs" / name, frames) / "log.csv").write_text("time,push\n" + rows)
    data = bd.read("runs", actions="push")
    assert (data.frame_shape, data.dt, len(data.states[1])) == ((9, 10), 0.5, 3)
    assert_array_equal(data.states[0], FRAMES.reshape(12, -1))
    assert_array_equal(data.actions[0][:, 0], -np.arange(12))

    (tmp_path / "runs/run9/frame4.png").unlink()
    with pytest.raises(InputError, match=r"11 images, but log\.csv has 12 rows"):
        bd.read("runs")


def test_images_keep_their_colours_and_depth(tmp_path):
    colours, deep = np.stack([FRAMES, FRAMES // 2, ~FRAMES], -1), FRAMES.astype(np.uint16) * 257
    for name, frames in (("colour", colours), ("deep", deep)):
        data = bd.read(save_frames(tmp_path / name, frames))
        assert_array_equal(data.states[0].reshape(-1, *data.frame_shape), frames)
    first, *rest = map(Image.fromarray, FRAMES)
    first.save("stack.tif", save_all=True, append_images=rest)
    assert_array_equal(bd.read("stack.tif").states[0], FRAMES.reshape(12, -1))


def test_an_odd_image_is_named(tmp_path):
    folder = save_frames(tmp_path / "frames", [FRAMES[0], FRAMES[1, :5]])
    with pytest.raises(InputError, match=r"frame1\.png is 10 × 5 pixels"):
        bd.read(folder)
    (folder / "frame1.png").write_text("no image")
    with pytest.raises(InputError, match=r"frame1\.png is damaged"):
        bd.read(folder)


@pytest.mark.parametrize("name", [*BINARY, "log.txt"])
@pytest.mark.parametrize(
    ("limit", "low"), [("ROWS", 3), ("COLUMNS", 1), ("VALUES", 7), ("BYTES", 99)]
)
def test_every_format_has_every_limit(monkeypatch, name, limit, low):
    monkeypatch.setattr(limits, limit, low)
    with pytest.raises(InputError, match=f"{name}.* is too large.*the limit is {low}"):
        bd.read(save_log(name), "level")


def test_declared_sizes_are_refused_before_they_are_allocated(tmp_path):
    with zipfile.ZipFile("log.npz", "w") as archive, archive.open("y.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)

    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 1))
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    (tmp_path / "log.mat").write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)
    savemat("sparse.mat", {"y": sparse.csc_array((10**7, 10**3))})

    repeated = pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["x" * 10**5])
    parquet.write_table(pa.table({"y": repeated}), "log.parquet", store_schema=False)
    (tmp_path / "large.pgm").write_bytes(b"P5 9000 9000 255 ")
    (tmp_path / "huge.pgm").write_bytes(b"P5 90000 90000 255 ")
    (tmp_path / "line.csv").write_text("1," * limits.LINE)

    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} is too large"):
            bd.read(path)


@pytest.mark.parametrize(
    ("form", "start", "step"),
    [
        ("h:mm", 23 / 24, 1800),
        ("[h]:mm:ss", 0.9, 7200),
        ("mm:ss.000", 0, 0.0005),
        ("m/d/yy h:mm", 45000, 0.0005),
    ],
)
def test_times_in_a_workbook_keep_their_days_and_digits(form, start, step):
    book = openpyxl.Workbook()
    book.active.append(["time", "y"])
    for row in range(40):
        book.active.append([start + row * step / 86400, row])
        book.active.cell(row + 2, 1).number_format = form
    book.save("log.xlsx")
    data = bd.read("log.xlsx")
    assert (data.states[0][:, 0].tolist(), data.dt) == ([*range(40)], pytest.approx(step))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(STAMPS, name="time"),
        pd.Index(STAMPS).tz_localize("Asia/Tokyo"),
        pd.to_timedelta(30 * np.arange(4), "s"),
        pd.Index(30.0 * np.arange(4)),
        pd.RangeIndex(0, 120, 30, name="time"),
    ],
)
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_index_of_a_saved_frame_is_the_time(index, suffix):
    getattr(pd.DataFrame({"level": LEVEL}, index), f"to_{suffix}")(f"log.{suffix}")
    data = bd.read(f"log.{suffix}")
    assert (data.names, data.dt) == (("level",), 30)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_simulinks_signals_lie_side_by_side(version):
    signals = np.empty((1, 2), [("values", object), ("dimensions", object), ("label", object)])
    signals[0] = [(LEVEL[:, None], 1.0, "level"), (np.arange(8.0).reshape(2, 1, 4), 2.0, "<force>")]
    scope = {"time": np.arange(4.0)[:, None] / 2, "signals": signals, "blockName": "a/b"}
    matio.save_to_mat("log.mat", {"scope": scope}, version=version)
    data = bd.read("log.mat")
    assert (data.names, data.dt) == (("level", "force_1", "force_2"), 0.5)
    assert_array_equal(data.states[0].T, [LEVEL, range(4), range(4, 8)])
    assert_array_equal(bd.read("log.mat", "scope").states, data.states)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlabs_tables_are_read_and_other_objects_left_out(version):
    frame = pd.DataFrame({"level": LEVEL}, pd.Index(np.array(STAMPS, "M8[ms]"), name="Time"))
    probe = matio.utils.MatlabOpaque({"gain": np.ones((1, 1))}, "Probe")
    matio.save_to_mat("log.mat", {"log": frame, "probe": probe}, version=version)
    with pytest.warns(ReadingWarning, match="'probe' is a MATLAB object"):
        data = bd.read("log.mat")
    assert (data.names, data.dt) == (("log.level",), 30)
    assert_array_equal(bd.read("log.mat", "level").states[0][:, 0], LEVEL)


def test_empty_structs_and_cells_are_left_out():
    savemat("log.mat", {"y": LEVEL, "a": {}, "b": np.zeros(0, [("c", object)]), "d": cell([])})
    assert bd.read("log.mat").names == ("y",)


FLAGS = ["terminals", "timeouts", "dones", "truncated", "episode_starts", "not_done", "ep_done"]


@pytest.mark.parametrize("name", FLAGS)
def test_flags_part_a_replay_buffer(name):
    seen, flags = np.arange(24.0).reshape(12, 2), np.isin(range(12), [4, 6])
    marks = np.roll(flags, 1) if "start" in name else flags ^ ("not" in name)
    np.savez("log.npz", obs=seen, act=np.arange(12), terminated=np.zeros(12), **{name: marks})
    pd.DataFrame({"obs": seen[:, 0], name: marks}).to_csv("log.csv")
    for data in (bd.read("log.npz", "obs"), bd.read("log.npz", episode=name), bd.read("log.csv")):
        assert [piece[:, 0].tolist() for piece in data.states] == [
            [0, 2, 4, 6, 8],
            [10, 12],
            [14, 16, 18, 20, 22],
        ]
        assert name not in data.names


@pytest.mark.parametrize("workers", [1, 2])
def test_a_buffer_of_parallel_workers(workers):
    seen, dones = np.arange(24.0 * workers).reshape(8, workers, 3), np.zeros((8, workers))
    dones[2] = 1
    np.savez("log.npz", observations=seen, actions=seen[..., :1], dones=dones)
    data = bd.read("log.npz", "observations", "actions")
    expected = [part for own in seen.swapaxes(0, 1) for part in (own[:3], own[3:])]
    assert [piece.tolist() for piece in data.states] == [piece.tolist() for piece in expected]


def test_numbered_groups_are_episodes_with_a_last_observation():
    with h5py.File("log.hdf5", "w") as file:
        for number, steps in ((10, 2), (9, 3)):
            group = file.create_group(f"episode_{number}")
            group["observations"], group["actions"] = np.ones((steps + 1, 2)), np.arange(steps)
            group["terminations"] = np.arange(steps) == steps - 1
    data = bd.read("log.hdf5", "observations", "actions")
    assert_array_equal(np.concatenate(data.actions)[:, 0], [0, 1, 2, np.nan, 0, 1, np.nan])
    assert [*map(len, data.states)] == [4, 3]


@pytest.mark.parametrize("name", ["log.gif", "log.png", "log.webp"])
def test_an_animation_keeps_its_repeated_frames(name):
    frames = FRAMES[[0, 0, 0, 1, 2, 2]]
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, duration=40, lossless=True)
    assert_array_equal(bd.read(name).states[0], frames.reshape(6, -1))


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_colours_keep_sixteen_bits(name):
    image = np.random.default_rng(0).integers(0, 2**16, (5, 6, 3), np.uint16)
    imagecodecs.imwrite(name, image)
    assert_array_equal(bd.read(name).states[0][0], image.ravel())


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_shows(ink):
    is_drawn = FRAMES[0] > 128
    layers = np.stack([np.full(is_drawn.shape, ink)] * 3 + [255 * is_drawn], -1)
    Image.fromarray(layers.astype(np.uint8)).save("log.png")
    assert_array_equal(bd.read("log.png").states[0][0], np.where(is_drawn, ink, 255 - ink).ravel())


@pytest.mark.parametrize("name", ["log.png", "log.tif"])
def test_an_image_is_turned_as_its_camera_says(name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(FRAMES[0])).save(name, exif=exif)
    data = bd.read(name)
    assert_array_equal(data.states[0].reshape(data.frame_shape), FRAMES[0])


def test_a_buffer_may_count_the_rows_up_to_each_end():
    np.savez("log.npz", obs=np.ones((9, 2)), episode_ends=[4, 9])
    assert [piece.shape for piece in bd.read("log.npz", "obs").states] == [(4, 2), (5, 2)]


def test_a_number_for_each_column_does_not_turn_a_long_matrix():
    states = np.arange(120.0).reshape(40, 3)
    savemat("log.mat", {"y": states, "x0": states[0]})
    assert_array_equal(bd.read("log.mat", "y").states, [states])


def test_fields_and_signals_of_one_name_stay_apart():
    with h5py.File("log.h5", "w") as file:
        for name, values in (("a", LEVEL), ("b", PUMP)):
            file[name] = np.rec.fromarrays([np.arange(4) / 2, values], names="t,value")
    signals = np.empty((1, 3), [("values", object), ("label", object)])
    signals[0] = [(values[:, None], "y") for values in (LEVEL, PUMP, LEVEL)]
    savemat("log.mat", {"out": {"time": np.arange(4) / 2, "signals": signals}})
    for name, expected in (("log.h5", [LEVEL, PUMP]), ("log.mat", [LEVEL, PUMP, LEVEL])):
        data = bd.read(name)
        assert data.dt == 0.5
        assert_array_equal(data.states[0].T, expected)
