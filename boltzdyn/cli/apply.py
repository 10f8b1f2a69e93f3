"""The commands that apply a stored model to files. Each writes a row for each row that it read."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boltzdyn.cli.files import Files, reads_files
from boltzdyn.cli.output import Device, Force, Json, Plot, print_json, print_table, say
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import InputError

if TYPE_CHECKING:
    from boltzdyn.cli.job import Application

Warmup = Annotated[
    int | None,
    typer.Option(
        help="Rows whose states are read. By default all known ones of a plan, and otherwise the "
        "fewest that the model needs."
    ),
]
Seed = Annotated[int, typer.Option(help="The seed of the random draws.")]
Renamed = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="If these files name the columns otherwise.")
]
MOST_LISTED = 10
METRICS = (
    *("one_step_rmse", "last_state_rmse", "coverage_90"),
    *("free_run_rmse", "held_state_rmse", "free_run_coverage_90"),
)


def _shared(
    model: Annotated[Path, typer.Argument(help="A file that `boltzdyn fit` wrote.")],
    files: Files,
    reading: Reading,
    typed: set[str],
    out: Annotated[
        Path | None, typer.Option(help="A CSV file; by default, standard output.")
    ] = None,
    states: Renamed = None,
    actions: Renamed = None,
    device: Device = "cpu",
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
    *,
    call: str,
) -> "Application":
    from boltzdyn.cli.destinations import Destinations
    from boltzdyn.cli.job import Application

    to = Destinations(out, plot, force)
    columns, options = (states, actions), (reading, typed)
    return Application.open(call, model, files, columns, options, to, as_json, device)


def applies(call: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer the shared arguments in place of a command's parameter `job`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        shared = [p for p in inspect.signature(_shared).parameters.values() if p.name != "call"]
        _, *own = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def with_job(**given: Any) -> None:
            command(_shared(**{p.name: given.pop(p.name) for p in shared}, call=call), **given)

        with_job.__signature__ = inspect.Signature([*shared, *own])  # type: ignore[attr-defined]
        return reads_files(with_job)

    return decorate


@applies("predict")
def predict(
    job: "Application",
    adaptive: Annotated[bool, typer.Option(help="Let the deviations follow recent errors.")] = True,
) -> None:
    """Forecast each row's states from the rows before it, with standard deviations."""
    job.reserve_with_stds(job.state_names)
    forecast = job.model.predict(job.data, adaptive=adaptive)
    job.deliver(job.with_stds(job.state_names, forecast))
    job.draw("one step ahead", job.state_names, job.data.states, forecast)


@applies("simulate")
def simulate(
    job: "Application",
    warmup: Warmup = None,
    samples: Annotated[int, typer.Option(help="Noisy runs that give the deviation.")] = 32,
    seed: Seed = 0,
) -> None:
    """Run freely under the files' actions. States after the warm-up may be blank."""
    import numpy as np

    job.reserve_with_stds(job.state_names)
    data = job.data
    known = [np.flatnonzero(~np.isnan(piece).all(axis=1)) for piece in data.states]
    if not all(map(len, known)):
        raise InputError("A run starts from known states. Give them in the first rows.")
    forecast = job.model.simulate(data, warmup, samples, seed)
    first = int(np.isnan(forecast.mean[0]).all(axis=1).argmin())
    if warmup is None and first > job.model.min_warmup:
        say(f"Note: the states end early, so {first} rows warm up. --warmup sets another.")
    if any(np.isnan(mean[-1]).all() for mean in forecast.mean):
        say("Warning: a run ends early: an action is missing, or there are too few rows.")
    job.deliver(job.with_stds(job.state_names, forecast))
    job.draw("free run", job.state_names, data.states, forecast)


@applies("infer_actions")
def infer_actions(job: "Application") -> None:
    """Infer the actions that led from each state to the next, with standard deviations."""
    job.reserve_with_stds(job.action_names)
    forecast = job.model.infer_actions(job.data)
    job.deliver(job.with_stds(job.action_names, forecast))
    job.draw("inferred actions", job.action_names, job.data.actions, forecast)


@applies("log_likelihood")
def score(
    job: "Application",
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(help="The share of fault-free rows that may have an alarm; by default 0.001."),
    ] = None,
    reference: Annotated[
        list[Path] | None,
        typer.Option(help="A fault-free recording that sets the alarms' thresholds. Repeatable."),
    ] = None,
) -> None:
    """Score each row as an anomaly, and give each sensor's residual and alarm."""
    import numpy as np

    from boltzdyn.core.alarms import FALSE_ALARM_RATE

    model, per_row, alarms = job.model, job.table.per_row, None
    has_sensors = "predict" in model.entry.can and not (
        model.schema.is_image or model.schema.is_binary
    )
    names = [f"{name}_{part}" for name in job.state_names for part in ("residual", "alarm")]
    job.reserve(["score"], ["score", "alarm", *names])
    if has_sensors or reference or false_alarm_rate is not None:
        rate = FALSE_ALARM_RATE if false_alarm_rate is None else false_alarm_rate
        sound = job.of_other(reference).data if reference else None
        alarms = model.alarms(job.data, rate, reference=sound)
    found = model.log_likelihood(job.data)
    scores = -per_row(found.values)
    worst = np.argsort(np.nan_to_num(-scores, nan=np.inf), kind="stable")[:MOST_LISTED]
    rows = [int(row) + 1 for row in worst if not np.isnan(scores[row])]
    say(f"The most unusual data rows, counted from 1: {', '.join(map(str, rows))}")
    columns = {"score": scores}
    summary: dict[str, Any] = {"method": found.method, "most_unusual_rows": rows}
    if alarms:
        raised = (per_row(alarms.levels) > 1).astype(int)
        pairs = zip(per_row(alarms.residuals).T, raised.T, strict=True)
        columns["alarm"] = raised.max(axis=1)
        columns |= dict(zip(names, (part for pair in pairs for part in pair), strict=True))
        summary |= _alarm_summary(raised, job.state_names, alarms.false_alarm_rate)
    job.deliver(columns, summary)
    job.draw_scores([-own for own in found.values], alarms)


def _alarm_summary(raised: Any, names: tuple[str, ...], rate: float) -> dict[str, Any]:
    count, sensors = int(raised.any(axis=1).sum()), {}
    say(f"Rows with an alarm: {count:,}, where chance would give about {rate * len(raised):.2g}.")
    for name, own in zip(names, raised.T, strict=True):
        first = int(own.argmax()) + 1 if own.any() else None
        sensors[name] = {"rows": int(own.sum()), "first_row": first}
        if first:
            say(f"  {name!r}: {own.sum():,}, first in data row {first}")
    return {"false_alarm_rate": rate, "alarm_rows": count, "alarms": sensors}


@applies("fill")
def fill(job: "Application") -> None:
    """Fill the gaps in the states. Known values, and the actions, are copied as they are."""
    import numpy as np

    data, per_row = job.data, job.table.per_row
    job.reserve([*job.state_names, *(job.action_names if data.actions else ())])
    filled = job.model.fill(data)
    columns = dict(zip(job.state_names, per_row(filled).T, strict=True))
    columns |= (
        dict(zip(job.action_names, per_row(data.actions).T, strict=True)) if data.actions else {}
    )
    count = int(np.sum(np.isnan(per_row(data.states)) & ~np.isnan(per_row(filled))))
    say(f"Filled {count} values.")
    if (absent := sum(map(len, data.states)) - len(job.table)) > 0:
        say(
            f"Note: {absent} steps of the grid have no row in the files, and so none in the output."
        )
    job.deliver(columns, {"filled": count}, like_a_log=True)
    job.draw("filled gaps", job.state_names, data.states, filled)


@applies("simulate")
def evaluate(job: "Application", warmup: Warmup = None) -> None:
    """Measure a model's errors on recordings, beside those of repeating the last known state."""
    import numpy as np

    from boltzdyn.evaluation.free_runs import coverage, rmse, with_held_actions

    job.to.check_table(["column", *METRICS])
    model, data = job.model, job.data
    if data.actions and any(np.isnan(piece[:-1]).any() for piece in data.actions):
        say("Note: in the free run, a missing action keeps its last known value.")
    warmup = model.min_warmup if warmup is None else warmup
    step, run = model.predict(data), model.simulate(with_held_actions(data), warmup)
    if np.isnan(errors := rmse(run.mean, data.states)).all():
        raise InputError("The files have no state after the warm-up to compare a forecast with.")
    last = [
        np.where(np.isnan(m), np.nan, np.roll(s, 1, axis=0))
        for m, s in zip(step.mean, data.states, strict=True)
    ]
    starts = [
        s[np.isnan(m).all(axis=1).argmin() - 1] + 0 * m
        for m, s in zip(run.mean, data.states, strict=True)
    ]
    values = (
        *(rmse(step.mean, data.states), rmse(last, data.states), coverage(step, data.states)),
        *(errors, rmse(starts, data.states), coverage(run, data.states)),
    )
    metrics = dict(zip(METRICS, values, strict=True))
    columns = {
        n: {m: float(v[i]) for m, v in metrics.items()} for i, n in enumerate(job.state_names)
    }
    likelihood = model.log_likelihood(data)
    if job.to.out:
        import pyarrow as pa

        job.write({"column": pa.array(job.state_names), **metrics})
    if job.as_json:
        print_json(
            {
                "model": model.name,
                "columns": columns,
                "log_likelihood": likelihood.mean,
                "method": likelihood.method,
            }
        )
    else:
        print_table(
            ["", *metrics], ([name, *own.values()] for name, own in [*columns.items()][:50])
        )
        print(f"Log-likelihood: {likelihood.mean:.4g} nats a row, by {likelihood.method}.")
    job.draw("free run", job.state_names, data.states, run)
