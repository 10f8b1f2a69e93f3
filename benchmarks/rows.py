"""The benchmarks: which sides meet in each, and what they must agree on."""

import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks import checks, data, fresh_clone
from benchmarks.harness import BenchmarkError, Report, Run, call, in_turn, summary, timed, worker
from benchmarks.work import Work
from boltzdyn.provenance.environment import SOURCE_ROOT

SDE_PATHS, SDE_STEPS = {"cpu": 4096, "cuda": 1_000_000}, 1000
CSV_ROWS = 1_000_000
CLOSE = 1.15  # torch.compile is timed again unless it took so many times as long as eager mode
CPU, CUDA = ("cpu",), ("cuda",)


@dataclass
class Bench:
    """The settings of all rows. `turns` are timed on each side, after one that is not."""

    device: str
    threads: int
    turns: int
    results: Path
    baseline: str
    _checked: dict[str, float] = field(default_factory=dict)
    _slower_compiled: set[str] = field(default_factory=set)

    @cached_property
    def pendulum(self) -> tuple[str, dict[str, Any]]:
        return data.pendulum(self.results)

    @property
    def frames(self) -> str | None:
        """A GPU takes the dense path whatever the frames show, so noise serves there."""
        return self.pendulum[0] if self.device == "cpu" else None

    @property
    def long_turns(self) -> int:
        """For work that takes many seconds."""
        return max(self.turns // 2, 1)

    def agreement(self, function: str, **arguments: Any) -> float:
        """Run a check of the weights. It draws nothing at random, so once is enough."""
        if (key := repr((function, arguments))) not in self._checked:
            self._checked[key] = checks.require_agreement(call(function, **arguments))
        return self._checked[key]

    def against_pytorch(self, module: str, apart: float, tolerance: float, **arguments: Any) -> Run:
        """boltzdyn beside the faster of PyTorch's two modes, or on a GPU beside its eager one."""
        key, arguments = repr((module, arguments)), arguments | {"threads": self.threads}
        commands = {
            "boltzdyn": worker(f"{module}:ours", **arguments),
            "pytorch-eager": worker(f"{module}:pytorch", compiled=False, **arguments),
        }
        if self.device == "cpu" and key not in self._slower_compiled:
            commands["pytorch-compiled"] = worker(f"{module}:pytorch", compiled=True, **arguments)
        sides = in_turn(commands, self.turns)
        checks.require_same_error(sides, tolerance)
        compiled = sides.get("pytorch-compiled")
        if compiled and compiled["median"] > CLOSE * sides["pytorch-eager"]["median"]:
            self._slower_compiled.add(key)
        return Run.against_fastest(sides, disagreement=apart)

    def frbm(self, work: Work, threads: int | None = None) -> list[str]:
        settings = {"device": self.device, "threads": threads or self.threads}
        return worker("frbm:ours", work=asdict(work), **settings)


@dataclass(frozen=True)
class Benchmark:
    """It runs on `devices`, and on those in `by_default` even if it is not named."""

    measure: Callable[[Bench], Run]
    description: str
    check: str
    devices: tuple[str, ...] = CPU
    by_default: tuple[str, ...] = CPU


def frbm_epoch(bench: Bench, work: Work) -> Run:
    arguments = {"work": asdict(work), "device": bench.device}
    apart = bench.agreement("frbm:same_draws", **arguments)
    return bench.against_pytorch("frbm", apart, 0.05, **arguments)


def latent_frbm_epoch(bench: Bench) -> Run:
    apart = bench.agreement("latent_frbm:same_batches", frames=bench.frames)
    arguments = {"frames": bench.frames, "epochs": bench.turns + 1}
    return bench.against_pytorch("latent_frbm", apart, 0.05, **arguments)


def crbm_epoch(bench: Bench) -> Run:
    apart = bench.agreement("crbm:same_batches")
    return bench.against_pytorch("crbm", apart, 0.05, epochs=bench.turns + 1)


def rnn_rbm_epoch(bench: Bench) -> Run:
    arguments = {"epochs": bench.turns + 1, "threads": bench.threads}
    commands = {
        "boltzdyn": worker("rnn_rbm:ours", **arguments),
        "pytorch-eager": worker("rnn_rbm:pytorch", **arguments),
    }
    sides = in_turn(commands, bench.turns)
    checks.require_same_error(sides, 0.05)
    return Run.against_fastest(sides)


def pcd_epoch(bench: Bench) -> Run:
    commands = {
        "boltzdyn": worker("rbm:our_epochs", threads=bench.threads),
        "pytorch-eager": worker("rbm:pytorch_epochs", threads=bench.threads),
    }
    sides = in_turn(commands, bench.turns)
    checks.require_same_error(sides, 0.1)
    return Run.against_fastest(sides)


def rbm_fit(bench: Bench) -> Run:
    commands = {
        "boltzdyn": worker("rbm:our_fits", threads=bench.threads),
        "scikit-learn": worker("rbm:scikit_learn_fits", threads=bench.threads),
    }
    sides = in_turn(commands, bench.long_turns)
    checks.require_no_worse(sides, 0.1)
    return Run.against_fastest(sides)


def sde_paths(bench: Bench) -> Run:
    paths, settings = SDE_PATHS[bench.device], {"device": bench.device, "threads": bench.threads}
    commands = {
        "boltzdyn": worker("sde:ours", paths=paths, steps=SDE_STEPS, **settings),
        "diffrax": worker("sde:diffrax", paths=paths, steps=SDE_STEPS, device=bench.device),
        "ten-times-the-paths": worker("sde:ours", paths=10 * paths, steps=SDE_STEPS, **settings),
        "ten-times-the-steps": worker("sde:ours", paths=paths, steps=10 * SDE_STEPS, **settings),
    }
    sides = in_turn(commands, bench.turns)
    apart = checks.require_same_moments(sides["boltzdyn"], sides["diffrax"])
    for side in sides.values():
        del side["moments"], side["standard_errors"]
    return Run.against_fastest(sides, "diffrax", paths=paths, standard_errors_apart=apart)


def identification(bench: Bench, name: str, warmup: int) -> Run:
    theirs = call("plants:jax_sysid", name=name, warmup=warmup)
    ours = call(
        "plants:ours", name=name, warmup=warmup, target=theirs["error"], threads=bench.threads
    )
    sides = {"boltzdyn": ours, "jax-sysid": theirs}
    checks.require_no_worse(sides, 0)
    return Run.against_fastest(sides)


def tracker_step(bench: Bench) -> Run:
    commands = {
        "boltzdyn": worker("tracker:ours", threads=bench.threads),
        "numpy-arx": worker("tracker:numpy"),
    }
    sides = in_turn(commands, bench.turns)
    for side in sides.values():
        checks.require_agreement(side["disagreement"])
    checks.require_no_worse(sides, 0.1)
    return Run.against_fastest(sides)


def decision(bench: Bench, side: str) -> Run:
    commands = {
        "boltzdyn": worker(f"decision:{side}"),
        "true-equations": worker("decision:from_equations"),
    }
    sides = in_turn(commands, bench.long_turns)
    checks.require_no_worse(sides, 0.3)
    return Run.against_fastest(sides)


def read_csv(bench: Bench) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        short, long = f"{folder}/short.csv", f"{folder}/long.csv"
        call("reading:write", path=short, rows=CSV_ROWS)
        call("reading:write", path=long, rows=10 * CSV_ROWS)
        commands = {
            "boltzdyn": worker("reading:ours", path=short, threads=bench.threads),
            "pandas": worker("reading:pandas", path=short),
        }
        sides = in_turn(commands, bench.turns)
        longer = worker("reading:ours", path=long, threads=bench.threads)
        sides |= in_turn({"ten-times-the-rows": longer}, bench.long_turns)
    ours, theirs, tenfold = sides.values()
    if not ours["rows"] == theirs["rows"] == tenfold["rows"] / 10 == CSV_ROWS:
        raise BenchmarkError("The sides read other numbers of rows.")
    if not math.isclose(ours["sum"], theirs["sum"], rel_tol=1e-9):
        raise BenchmarkError("The sides read other values.")
    return Run.against_fastest(sides, "pandas")


def threads(bench: Bench) -> Run:
    if call("frbm:draws", threads=1) != call("frbm:draws", threads=bench.threads):
        raise BenchmarkError("The random numbers depend on the threads.")
    work = Work(frames=bench.frames)
    trainers = {"boltzdyn": bench.frbm(work), "boltzdyn, 1 thread": bench.frbm(work, 1)}
    controls = {
        "products": worker("frbm:products", threads=bench.threads),
        "products, 1 thread": worker("frbm:products", threads=1),
    }
    sides = in_turn(trainers | controls, bench.turns)
    checks.require_same_error({name: sides[name] for name in trainers}, 0.05)
    return Run.against_fastest(sides, "boltzdyn, 1 thread")


def excess_memory(large: Report, small: Report) -> float:
    """The share by which the growth in peak memory exceeds the added frames."""
    growth = large["megabytes"] - small["megabytes"]
    return float(growth / (large["frame_megabytes"] - small["frame_megabytes"]) - 1)


def ten_times_the_data(bench: Bench) -> Run:
    work = Work(frames=bench.frames)
    # Compiling takes memory too, so the kernels must be in the cache before either side starts.
    in_turn({"boltzdyn": bench.frbm(replace(work, trajectories=10))}, 1)
    commands = {
        "boltzdyn": bench.frbm(replace(work, trajectories=10 * work.trajectories)),
        f"boltzdyn, {work.trajectories} trajectories": bench.frbm(work),
    }
    sides = in_turn(commands, bench.long_turns)
    large, small = sides.values()
    if large["cases"] != 10 * small["cases"]:
        raise BenchmarkError(f"The sides have {large['cases']} and {small['cases']} transitions.")
    checks.require_no_worse(sides, 0.05)
    return replace(Run.against_fastest(sides), excess_memory=excess_memory(large, small))


def job_start(bench: Bench) -> Run:
    def start(turn: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            places = {"folder": folder, "results": str(bench.results)}
            command = worker("job:first_update", job=job, threads=bench.threads, **places)
            if subprocess.run(command).returncode:
                raise BenchmarkError("The job failed.")

    job, turn = bench.pendulum[1], timed(start)
    times = summary(*(turn() for _ in range(bench.turns + 1)))
    return Run(times["median"], sides={"boltzdyn": times})


def make_in_fresh_clone(bench: Bench) -> Run:
    commits = [fresh_clone.resolve(SOURCE_ROOT, name) for name in ("HEAD", bench.baseline)]
    ours, theirs = (fresh_clone.make(SOURCE_ROOT, commit, bench.threads) for commit in commits)
    fresh_clone.require_same_results(ours, theirs)
    return Run.against_fastest({"boltzdyn": ours, f"boltzdyn at {commits[1][:7]}": theirs})


def host_time(bench: Bench) -> Run:
    arguments = {"work": asdict(Work()), "device": bench.device, "threads": bench.threads}
    sides = in_turn({"boltzdyn": worker("frbm:issuing", **arguments)}, bench.turns)
    checks.require_agreement(sides["boltzdyn"]["disagreement"])
    return Run(sides["boltzdyn"]["median"], sides=sides)


def paper_training(bench: Bench) -> Run:
    settings = {"epochs": bench.long_turns, "device": bench.device, "threads": bench.threads}
    kinds = call("study:estimate", name="paper", **settings)
    return Run(sum(kind["seconds"] for kind in kinds), details={"kinds_of_run": kinds})


_SAME_DRAWS = "The same draws give the same weights within 1 %, and the errors agree within 5 %."
_SAME_BATCHES = "The same batches give the same weights within 1 %, and errors within 5 %."

_SWINGS_UP = "The mean cost of a step is at most 30 % above that with the true equations."
_REACHES = (
    "Both learn, and boltzdyn's free run on the test record is at least as close as the peer's."
)
_RACE = (
    "A fit of state-rbm that reaches the error of jax-sysid's residual network, on 4,096 rows of "
    "{}. Both have 4 states, and layers of 8 hidden units."
)

BENCHMARKS = {
    "smccd-epoch": Benchmark(
        lambda bench: frbm_epoch(bench, Work(frames=bench.frames)),
        "An epoch of frbm by SMcCD, history 5, on 15,000 transitions of the pendulum; "
        "on a GPU, of dense noise.",
        _SAME_DRAWS,
        CPU + CUDA,
        CPU + CUDA,
    ),
    "cd10-epoch": Benchmark(
        lambda bench: frbm_epoch(bench, Work("cd", 1, 1, bench.frames)),
        "An epoch of frbm by CD-10, history 1, on 15,000 transitions of the pendulum; "
        "on a GPU, of dense noise.",
        _SAME_DRAWS,
        CPU + CUDA,
    ),
    "smccd-epoch-dense": Benchmark(
        lambda bench: frbm_epoch(bench, Work()),
        "An epoch of frbm by SMcCD, history 5, on 15,000 transitions of dense noise.",
        _SAME_DRAWS,
    ),
    "latent-frbm-epoch": Benchmark(
        latent_frbm_epoch,
        "An epoch of latent-frbm, history 3, on 15,000 transitions of the pendulum.",
        _SAME_BATCHES,
    ),
    "rnn-rbm-epoch": Benchmark(
        rnn_rbm_epoch,
        "An epoch of rnn-rbm by CD-15 on the chorales, with 150 hidden units and a memory of 100.",
        "From the same first weights, the reconstructions' cross-entropies agree within 5 %.",
    ),
    "crbm-free-run-epoch": Benchmark(
        crbm_epoch,
        "An epoch of crbm, history 3, on 2,000 free runs of 32 steps of the Silverbox.",
        _SAME_BATCHES,
    ),
    "pcd-epoch": Benchmark(
        pcd_epoch,
        "An epoch of rbm by PCD-1 and plain SGD on MNIST, with 500 hidden units.",
        "The reconstruction errors agree within 10 %.",
    ),
    "rbm-fit": Benchmark(
        rbm_fit,
        "A whole call of fit: two PCD epochs on MNIST, 500 hidden units, batches of 100, "
        "and otherwise each library's defaults.",
        "Both learn, and boltzdyn's reconstruction error is at most 10 % above the peer's.",
    ),
    "sde-paths": Benchmark(
        sde_paths,
        "4,096 paths of 16 units over 1,000 Euler steps; on a GPU, a million paths.",
        "Each unit's first two moments agree within 5 standard errors.",
        CPU + CUDA,
    ),
    "identify-silverbox": Benchmark(
        lambda bench: identification(bench, "silverbox", 50),
        _RACE.format("the Silverbox"),
        _REACHES,
    ),
    "identify-bouc-wen": Benchmark(
        lambda bench: identification(bench, "bouc-wen", 300), _RACE.format("Bouc-Wen"), _REACHES
    ),
    "tracker-step": Benchmark(
        tracker_step,
        "One step and observe of a crbm, history 3, on the Silverbox. The peer gives only a mean.",
        "Each side's forecasts are those of predict for its model, and the crbm's error is at "
        "most 10 % above ARX's.",
    ),
    "decision-from-states": Benchmark(
        lambda bench: decision(bench, "from_states"),
        "One decision of a Controller on one thread, in a crbm of the pendulum's state. The peer "
        "is the same planner on the true equations, in NumPy.",
        _SWINGS_UP,
        by_default=(),
    ),
    "decision-from-pixels": Benchmark(
        lambda bench: decision(bench, "from_pixels"),
        "The same in a latent-frbm, history 3, of the pendulum's frames.",
        _SWINGS_UP,
        by_default=(),
    ),
    "read-csv": Benchmark(
        read_csv,
        "read on a clean CSV of a million rows, with a time and four numbers. The peer only parses "
        "it. A third side reads ten times the rows.",
        "The sides have the same rows, and the sums of their values' sizes agree to nine digits.",
    ),
    "threads": Benchmark(
        threads,
        "An SMcCD epoch on the pendulum, against the same on one thread.",
        "The raw random numbers are the same, and the errors agree within 5 %.",
    ),
    "ten-times-the-data": Benchmark(
        ten_times_the_data,
        "An SMcCD epoch on 3,000 trajectories, against 300. excess_memory is the share by which "
        "the growth in peak memory exceeds the added frames.",
        "The larger side has ten times the transitions, and an error at most 5 % larger.",
    ),
    "job-start": Benchmark(
        job_start,
        "From the start of a training job's process to its first update, with kernels cached.",
        "The job checks its inputs, and must reach an update.",
    ),
    "fresh-clone": Benchmark(
        make_in_fresh_clone,
        "make in a fresh clone with empty caches: the installation, and the quick study.",
        "Every run of the peer's study is made, with a state error at most 10 % larger.",
        by_default=(),
    ),
    "smccd-host-time": Benchmark(
        host_time,
        "The host's time to issue an SMcCD batch, without waiting for the device.",
        "The weights are those of a twin that ran whole epochs, within 1 %.",
        CPU + CUDA,
        CUDA,
    ),
    "paper-study-training": Benchmark(
        paper_training,
        "An estimate of all epochs of the study paper, one run after another: a few epochs of "
        "each kind of run are timed on dense noise, with their monitoring, and scaled. Loading, "
        "compiling, calibration and the closed-form baselines are left out.",
        "Every kind of run must change its weights.",
        CPU + CUDA,
        CUDA,
    ),
}
