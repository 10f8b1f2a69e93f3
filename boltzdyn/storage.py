"""Files that are either whole or absent, and that carry a format version."""

import errno
import json
import math
import os
import shutil
import stat
import tempfile
import tokenize
import uuid
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from boltzdyn.errors import BoltzdynError, InputError

VERSIONS = {"model": 2, "checkpoint": 2, "study": 2, "benchmarks": 2}  # any other kind is at 1
MOST_BYTES = 2**34  # in the arrays of one file

# What the readers of ZIP, NumPy, Parquet and JSON raise for bytes that have been altered.
DAMAGE = (
    OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, IndexError,
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError,
)  # fmt: skip

Groups = dict[str, dict[str, Any]]  # arrays by the two parts of their names
Content = tuple[dict[str, Any], dict[str, Any]]  # a file's metadata and arrays
Migration = Callable[[dict[str, Any], dict[str, Any]], Content]  # to the next version


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path whose content goes to `path` only if the block succeeds.

    A file is replaced in one step and keeps its mode. A link is followed, and a stream written to.
    """
    with _writing(path), (_copied_to if is_stream(path) else _renamed_to)(path) as partial:
        yield partial


def is_stream(path: Path) -> bool:
    """Whether it is a FIFO, a device, or the file that standard output or error is sent to."""
    return path.exists() and (not path.is_file() or _own_descriptor(path) is not None)


def check_writable(path: Path) -> None:
    """Raise what `atomic` would, as far as that can be known without changing anything."""
    with _writing(path):
        if not is_stream(path):
            folder = next(own for own in _target(path).parents if os.path.lexists(own))
            with tempfile.TemporaryFile(dir=folder) as file:  # only trying tells of a full disk
                file.write(b"\0")
        elif _own_descriptor(path) is None and (path.is_socket() or not os.access(path, os.W_OK)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        if _target(path).is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        yield
    except OSError as error:
        raise BoltzdynError(f"Cannot write {path}: {error.strerror or error}.") from error


def _target(path: Path) -> Path:
    with suppress(FileNotFoundError):
        path.stat()  # fails on a loop of links, or a name that is too long
    return Path(os.path.realpath(path))


def _own_descriptor(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _renamed_to(path: Path) -> Iterator[Path]:
    target = _target(path)
    name = target.name.encode(errors="ignore")[:200].decode(errors="ignore")  # of 255 bytes
    partial = target.with_name(f".{name}.{uuid.uuid4().hex}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        if mode is not None:
            partial.touch(mode | 0o600)  # so that what is private is so throughout
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if mode is not None:
            with suppress(PermissionError):  # some file systems have no modes
                partial.chmod(mode)
        partial.replace(target)
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def _copied_to(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield (partial := Path(scratch, "content"))
        own = _own_descriptor(path)  # opened anew, it would be cut short and lose its position
        stream = path.open("wb") if own is None else os.fdopen(os.dup(own), "wb")
        with stream, partial.open("rb") as file:
            shutil.copyfileobj(file, stream)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def stamp(kind: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """Content, headed by the name and version of its format.

    Formats:
        model: the `.npz` that `save` writes. Its metadata holds the model's name, options,
            training, schema and curves, and its arrays are the parameters, scalers and calibration,
            with any learned reward and closed latent dynamics.
        checkpoint: an `.npz` with one phase of training: the weights, the optimiser's moments, the
            rule's arrays, and the best weights so far.
        study: `study.json`, the study with every default filled in, and its runs' messages.
        metrics: `metrics.parquet`, the rows of `metrics.csv` without rounding.
        curves: `curves.parquet`, each run's scores after every epoch.
        trajectories: `trajectories.parquet`, each run's errors on each trajectory.
        examples: `examples.npz`, the arrays that a study's exhibits show.
        record: `JOB.record.json`, how one job was run.
        lineage: `lineage.json`, the records of all jobs that led to a study's folder.
        benchmarks: `benchmarks.json`, every timed run behind `benchmarks.csv`.
        split: an `.npz` in the store, with one split of a prepared data set.
        frames: `frames.parquet` in the store, with rendered frames of the pendulum.
        shard: `small.npz` and `data.npz` in the store, with those frames downscaled and
            standardised.
        statistics: `statistics.npz` in the store, with the training frames' mean and deviation.
        training: `training.json` in the store, with the outcome of one training.
        evaluation: `evaluation.npz` in the store, with one run's scores.
        choice: `choice.json` in the store, which names the setting that `choose` found best.
        owners, plan, reads, hashes, locations: bookkeeping in a `.state` folder, which holds no
            result.
        onnx: the ONNX file that `convert` writes, with this heading in its metadata.
        receipt: the digest, in the cache, by which a command knows a table that it wrote.
    """
    return {"format": f"boltzdyn-{kind}", "version": VERSIONS.get(kind, 1), **content}


def unstamp(path: Path, kind: str, content: object) -> dict[str, Any]:
    """Content without its heading, which must be one that this release reads."""
    if not isinstance(content, dict) or content.get("format") != f"boltzdyn-{kind}":
        raise InputError(f"{path} is not a boltzdyn {kind} file.")
    if content.get("version") not in range(1, VERSIONS.get(kind, 1) + 1):
        raise InputError(
            f"{path} has format version {content.get('version')}, and this boltzdyn reads "
            f"versions up to {VERSIONS.get(kind, 1)}. Upgrade boltzdyn."
        )
    return {key: value for key, value in content.items() if key not in ("format", "version")}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn the many ways in which reading a file fails into one clear error."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except DAMAGE as error:
        raise InputError(f"{path} is damaged, or not a boltzdyn {kind} file: {error}") from error


def write_json(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(stamp(kind, content), indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    with reading(path, kind):
        return unstamp(path, kind, json.loads(path.read_bytes()))


def write_arrays(
    path: Path,
    kind: str,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, Any],
    compress: bool = False,
) -> None:
    """Write an `.npz` with JSON metadata. Its entries have a fixed date, so its bytes repeat."""
    import numpy as np

    heading = np.frombuffer(json.dumps(stamp(kind, metadata)).encode(), np.uint8)
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in {"metadata": heading, **arrays}.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def read_arrays(path: Path, kind: str, migrations: Sequence[Migration] = ()) -> Content:
    """The metadata and arrays of a file from `write_arrays`. Nothing is unpickled.

    `migrations` lead from version 1 to 2, from 2 to 3, and so on.
    """
    import numpy as np

    with reading(path, kind), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        _check_sizes(path, archive.zip)
        heading = json.loads(archive["metadata"].tobytes())
        content = unstamp(path, kind, heading), {n: archive[n] for n in archive if n != "metadata"}
        for migrate in migrations[heading["version"] - 1 :]:
            content = migrate(*content)
        return content


def kind_of(path: Path) -> str | None:
    """Of a file from `write_arrays`. It is "" for another archive, and None if it is unreadable."""
    import numpy as np

    with suppress(*DAMAGE), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        _check_sizes(path, archive.zip)
        if "metadata" not in archive:
            return ""
        return str(json.loads(archive["metadata"].tobytes())["format"]).removeprefix("boltzdyn-")
    return None


def holds_other_data(path: Path, kinds: Container[str | None]) -> bool:
    """Whether replacing it would lose a file of none of these kinds. A broken `.npz` is no loss."""
    with _writing(path):
        target = _target(path)
        if not target.is_file() or is_stream(target) or not target.stat().st_size:
            return False
        is_broken = target.suffix == ".npz" and not zipfile.is_zipfile(target)
        return not is_broken and kind_of(target) not in kinds


def flattened(groups: Groups) -> dict[str, Any]:
    return {f"{group}/{name}": a for group, own in groups.items() for name, a in own.items()}


def grouped(arrays: Mapping[str, Any]) -> Groups:
    groups: Groups = {}
    for key, array in arrays.items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = array
    return groups


def check_shapes(arrays: Mapping[str, Any], expected: Mapping[str, tuple[int, ...]]) -> None:
    """Whether a file's arrays are the ones that its options call for. Kernels check no bounds."""
    import numpy as np

    for name in sorted(arrays.keys() | expected.keys()):
        found = arrays[name].shape if name in arrays else None
        if found != expected.get(name):
            raise ValueError(f"its array {name} has the shape {found}, not {expected.get(name)}")
        if arrays[name].dtype.kind != "f" or not np.isfinite(arrays[name]).all():
            raise ValueError(f"its array {name} does not hold finite numbers")


def _check_sizes(path: Path, archive: Any) -> None:
    """Refuse what NumPy would allocate before finding that the file does not hold it."""
    from numpy.lib import format as npy

    if (size := sum(entry.file_size for entry in archive.infolist())) > MOST_BYTES:
        raise InputError(f"{path} unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
    for entry in archive.infolist():
        with archive.open(entry) as file:
            old = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                file
            )
        if math.prod(shape) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} claims more than it holds")


def write_table(path: Path, kind: str, table: Any) -> None:
    """Write an Arrow table as Parquet."""
    from pyarrow import parquet

    with atomic(path) as partial:
        heading = {"boltzdyn": json.dumps(stamp(kind, {}))}
        parquet.write_table(table.replace_schema_metadata(heading), partial, compression="zstd")


def read_table(path: Path, kind: str) -> Any:
    from pyarrow import parquet

    with reading(path, kind), path.open("rb") as file:
        table = parquet.ParquetFile(file).read(use_threads=False)
        unstamp(path, kind, json.loads((table.schema.metadata or {})[b"boltzdyn"]))
        return table
