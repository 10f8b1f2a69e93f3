"""Benchmarks of system identification. Each function gives the train, validation and test splits.

A record is a (rows, columns) array of a plant's outputs and then its inputs.
"""

import io
from collections.abc import Sequence

import h5py
import numpy as np
from scipy.io import loadmat

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories

WARMUP = 50  # the rows that set a plant's state before a free run, unless its benchmark says less
VALIDATION = 0.2  # of an estimation record, from its end
DAISY_ESTIMATION = 0.6
BATTERY_STEP = 10.0  # seconds


def _plant(
    estimation: Sequence[np.ndarray],
    test: np.ndarray,
    dt: float | None,
    outputs: Sequence[str],
    inputs: Sequence[str],
    warmup: int = WARMUP,
) -> list[Split]:
    """Validation warms up on the last training rows."""

    def data(records: Sequence[np.ndarray]) -> Trajectories:
        states, actions = zip(*(np.hsplit(own, [len(outputs)]) for own in records), strict=True)
        names, unit = [*outputs, *inputs], "s" if dt else None
        return Trajectories(states, actions, dt=dt, names=names, time_unit=unit)

    cuts = [(own, round(len(own) * (1 - VALIDATION))) for own in estimation]
    return [
        Split(data([own[:cut] for own, cut in cuts])),
        Split(data([own[cut - warmup :] for own, cut in cuts]), overlap=warmup),
        Split(data([test])),
    ]


def _record(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack([column.ravel() for column in columns]).astype(float)


def _matlab(content: bytes) -> dict[str, np.ndarray]:
    return dict(loadmat(io.BytesIO(content)))


def _hdf5(content: bytes, *names: str) -> np.ndarray:
    with h5py.File(io.BytesIO(content)) as file:
        return _record(*(file[name][()] for name in names))


def _csv(content: bytes, *columns: int, skiprows: int = 1) -> np.ndarray:
    return np.loadtxt(io.BytesIO(content), delimiter=",", skiprows=skiprows, usecols=columns)


def tanks(files: Files) -> list[Split]:
    table = np.genfromtxt(io.BytesIO(*files.values()), delimiter=",", names=True)
    estimation, test = (_record(table[f"y{part}"], table[f"u{part}"]) for part in ("Est", "Val"))
    return _plant([estimation], test, 4.0, ["level, V"], ["pump, V"])


def silverbox(files: Files) -> list[Split]:
    """In millivolts. The test is the multisine."""
    content = _matlab(*files.values())
    rows = 1000 * _record(content["V2"], content["V1"])
    estimation, test = rows[40650:105712], rows[105712:127400]
    return _plant([estimation], test, 1 / 610.35, ["output, mV"], ["input, mV"])


def wiener_hammerstein(files: Files) -> list[Split]:
    """In millivolts. The three files are one record, and their names are not the official split."""
    parts = (files[f"WienerHammerstein_{part}.hdf5"] for part in ("train", "valid", "test"))
    rows = 1000 * np.concatenate([_hdf5(part, "y", "u") for part in parts])
    estimation, test = rows[5200:105200], rows[105200:184000]
    return _plant([estimation], test, 1 / 51200, ["output, mV"], ["input, mV"])


def bouc_wen(files: Files) -> list[Split]:
    """Forgione and Piga's five noisy periods, and the official multisine test."""
    estimation = _hdf5(files["train.h5"], "multisine/y", "multisine/u")
    names = "yval_multisine", "uval_multisine"
    test = _record(*(_matlab(files[f"{name}.mat"])[name] for name in names))
    return _plant([estimation], test, 1 / 750, ["displacement, m"], ["force, N"], warmup=300)


def emps(files: Files) -> list[Split]:
    contents = (_matlab(files[f"DATA_{name}.mat"]) for name in ("EMPS", "EMPS_PULSES"))
    estimation, test = (_record(1000 * own["qm"], own["gtau"] * own["vir"]) for own in contents)
    return _plant([estimation], test, 1e-3, ["position, mm"], ["force, N"], warmup=20)


def coupled_drives_low(files: Files) -> list[Split]:
    return _coupled_drives(files, tested=0)


def coupled_drives_high(files: Files) -> list[Split]:
    return _coupled_drives(files, tested=1)


def _coupled_drives(files: Files, tested: int) -> list[Split]:
    """Models learn from the starts of both records, and are tested on the end of one."""
    (content,) = files.values()
    records = _csv(content, 2, 0), _csv(content, 3, 1)
    estimation, test = [own[:400] for own in records], records[tested][400:]
    return _plant(estimation, test, 0.02, ["speed"], ["drive, V"], warmup=10)


def actuator(files: Files) -> list[Split]:
    content = _matlab(*files.values())
    return _halves(_record(content["p"], content["u"]), "pressure", "valve")


def ball_and_beam(files: Files) -> list[Split]:
    return _halves(np.loadtxt(io.BytesIO(*files.values()), usecols=(1, 0)), "position", "angle")


def drive(files: Files) -> list[Split]:
    content = _matlab(*files.values())
    return _halves(_record(content["z1"], content["u1"]), "speed", "voltage")


def gas_furnace(files: Files) -> list[Split]:
    return _halves(_csv(files["gas_furnace.csv"], 1, 0), "carbon dioxide", "gas rate")


def _halves(rows: np.ndarray, output: str, action: str) -> list[Split]:
    return _plant([rows[: len(rows) // 2]], rows[len(rows) // 2 :], None, [output], [action])


def tclab(files: Files) -> list[Split]:
    """The test is every third row of a second log, which is three times as dense."""
    estimation, test = (_csv(files[f"steps_{step}s.txt"], 3, 4, 1, 2) for step in (3, 1))
    outputs, inputs = ["sensor 1, °C", "sensor 2, °C"], ["heater 1, %", "heater 2, %"]
    return _plant([estimation], test[::3], 3.0, outputs, inputs, warmup=10)


def battery(files: Files) -> list[Split]:
    """Models learn from pulses at ten levels of charge, and are tested on whole cycles."""
    pulses = _csv(files["NissanLeaf-cell-Low-Current-HPPC-25C-2.csv"], 1, 9, 8)
    cycles = _csv(files["1C-Discharge-Bitrode-data.csv"], 1, 9, 8, skiprows=0)
    estimation, test = (cycler_grid(*log.T) * [1000, 1] for log in (pulses, cycles))
    return _plant([estimation], test, BATTERY_STEP, ["voltage, mV"], ["current, A"])


def cycler_grid(times: np.ndarray, voltage: np.ndarray, current: np.ndarray) -> np.ndarray:
    """The voltage at the end of each step, and the step's mean current, so no charge is lost.

    The cycler starts at time 0, and each row's current has flowed since the row before.
    """
    edges, grid = np.r_[0, times], np.arange(times[-1] // BATTERY_STEP + 1) * BATTERY_STEP
    charge = np.interp(grid, edges, np.r_[0, np.cumsum(current * np.diff(edges))])
    return _record(np.interp(grid[1:], times, voltage), np.diff(charge) / BATTERY_STEP)


def armadillo(files: Files) -> list[Split]:
    """Without the last row, in which the temperature jumps."""
    rows = _csv(files["armadillo_data_H2.csv"], 4, 1, 2, 3)
    inputs = ["outdoors, °C", "heating, W", "sun, W/m²"]
    return _plant([rows[:139]], rows[139:232], 1800.0, ["indoors, °C"], inputs, warmup=10)


def cd_arm(files: Files) -> list[Split]:
    return _daisy(files, None, ["tracking 1", "tracking 2"], ["force 1", "force 2"])


def glass_furnace(files: Files) -> list[Split]:
    outputs = [f"temperature {number}" for number in range(1, 7)]
    return _daisy(files, None, outputs, ["heating 1", "cooling", "heating 2"])


def steam_generator(files: Files) -> list[Split]:
    outputs = ["drum pressure", "excess oxygen", "water level", "steam flow"]
    return _daisy(files, 3.0, outputs, ["fuel", "air", "level target", "load"])


def _daisy(files: Files, dt: float | None, outputs: list[str], inputs: list[str]) -> list[Split]:
    """A file's last columns are the inputs and then the outputs."""
    table = np.loadtxt(io.BytesIO(*files.values()))[:, -len(outputs + inputs) :]
    rows, cut = np.roll(table, len(outputs), axis=1), int(DAISY_ESTIMATION * len(table))
    return _plant([rows[:cut]], rows[cut:], dt, outputs, inputs)
