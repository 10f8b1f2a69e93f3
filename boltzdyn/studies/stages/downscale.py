"""Turn one shard's frames into small grey ones, unpacking one at a time."""

import numpy as np
import pyarrow as pa

from boltzdyn import storage
from boltzdyn.data.images import downscale
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    table, codec = storage.read_table(task.inputs["frames"][0], "frames"), pa.Codec("zstd")
    shape = table["height"][0].as_py(), table["width"][0].as_py(), 3
    small = []
    for packed in table["frame"]:
        frame = np.frombuffer(codec.decompress(packed.as_buffer(), np.prod(shape)), np.uint8)
        small.append(downscale(frame.reshape(shape), task.parameters["size"]))
    trajectories = len(set(table["trajectory"].to_pylist()))
    columns = {"frames": np.stack(small)}
    columns |= {
        f"{name}s": np.array(table[name].to_pylist()) for name in ("action", "angle", "speed")
    }
    arrays = {name: a.reshape(trajectories, -1, *a.shape[1:]) for name, a in columns.items()}
    arrays["actions"] = arrays["actions"][..., None]
    storage.write_arrays(task.folder / "small.npz", "shard", {}, arrays, compress=True)
