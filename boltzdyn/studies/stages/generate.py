"""Simulate and render one shard of trajectories, compressing each frame as it comes."""

from typing import Any

import pyarrow as pa

from boltzdyn import storage
from boltzdyn.data.pendulum import swing
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given, codec = task.parameters, pa.Codec("zstd", compression_level=1)
    shard = range(given["first"], given["stop"])
    rows: list[dict[str, Any]] = []
    whole = given["seed"], given["split"], given["count"]
    for step in swing(*whole, shard, given["frames"], given["arrow"]):
        height, width, _ = step.frame.shape
        packed = codec.compress(step.frame.ravel(), asbytes=True)
        rows.append(vars(step) | {"frame": packed, "height": height, "width": width})
    storage.write_table(task.folder / "frames.parquet", "frames", pa.Table.from_pylist(rows))
