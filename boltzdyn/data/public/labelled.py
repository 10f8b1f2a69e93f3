"""Recordings with marked faults, or with a class for each."""

import io

import numpy as np

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories

SOUND_ROWS, TRAINING_ROWS, WARMUP = 400, 300, 40  # of each run of SKAB
WANDERING = "Temperature", "Thermocouple"
VALIDATION_UTTERANCES, FRAME_SECONDS = 6, 0.0064


def skab(files: Files) -> list[Split]:
    """Runs of a pump, whose first rows are sound. Each is standardised by those, for one model.

    The two temperatures wander far even then, so they are taken by steps. The test's labels are
    1 for a fault, 0 for none, and NaN in the sound rows that only warm a model up.
    """
    runs, marks = [], []
    for _, content in sorted(files.items()):
        names = content.decode().splitlines()[0].split(";")[1:9]
        table = np.loadtxt(io.BytesIO(content), delimiter=";", skiprows=1, usecols=range(1, 10))
        sensors, is_step = table[:, :-1], np.isin(names, WANDERING)
        sensors = np.where(is_step, np.diff(sensors, axis=0, prepend=sensors[:1]), sensors)
        sound = sensors[:SOUND_ROWS]
        runs.append((sensors - sound.mean(axis=0)) / sound.std(axis=0))
        marks.append(np.r_[np.full(WARMUP, np.nan), table[SOUND_ROWS:, -1]])
    cuts = (0, TRAINING_ROWS), (TRAINING_ROWS - WARMUP, SOUND_ROWS), (SOUND_ROWS - WARMUP, None)
    train, validation, test = (
        Trajectories([run[start:stop] for run in runs], dt=1.0, names=names, time_unit="s")
        for start, stop in cuts
    )
    return [Split(train), Split(validation, overlap=WARMUP), Split(test, np.concatenate(marks))]


def japanese_vowels(files: Files) -> list[Split]:
    """Utterances, labelled by their speaker. Each one's last training ones are for validation."""
    known, test = (_utterances(files[f"JapaneseVowels_{name}.ts"]) for name in ("TRAIN", "TEST"))
    speakers = [speaker for _, speaker in known]
    held = [speakers[i:].count(own) <= VALIDATION_UTTERANCES for i, own in enumerate(speakers)]
    parts = [[own for own, h in zip(known, held, strict=True) if h == side] for side in (0, 1)]
    pairs = (zip(*part, strict=True) for part in (*parts, test))
    return [
        Split(Trajectories([*frames], labels=labels, dt=FRAME_SECONDS, time_unit="s"))
        for frames, labels in pairs
    ]


def _utterances(content: bytes) -> list[tuple[np.ndarray, int]]:
    lines = (line.split(":") for line in content.decode().partition("@data")[2].split())
    return [(np.array([c.split(",") for c in own], float).T, int(label)) for *own, label in lines]
