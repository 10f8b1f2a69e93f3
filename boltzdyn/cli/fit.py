"""The command `fit`."""

import math
import re
import shlex
import tempfile
import time
import uuid
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boltzdyn import caches
from boltzdyn.cli import files as reading_files
from boltzdyn.cli import verdict
from boltzdyn.cli.destinations import PLOT_MARK, Destinations
from boltzdyn.cli.files import Actions, Files, States, column_names, load_table, reads_files
from boltzdyn.cli.output import Device, Force, Json, Plot, print_json, say
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import BoltzdynError, InputError

if TYPE_CHECKING:
    from boltzdyn.cli.readout import Readout
    from boltzdyn.core.model import Model
    from boltzdyn.identification.diagnostics import Finding
    from boltzdyn.identification.search import Identification


def _number(help: str) -> Any:
    return typer.Option(help=help, show_default=False)


@reads_files
def fit(
    files: Files,
    reading: Reading,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    states: States = None,
    actions: Actions = None,
    model: Annotated[
        str | None, typer.Option(help="One of `boltzdyn models`. By default the best is found.")
    ] = None,
    rule: Annotated[str | None, typer.Option(help="The learning rule.")] = None,
    history: Annotated[int | None, _number("Past steps that the model reads.")] = None,
    input_delay: Annotated[int | None, _number("Steps until an action first shows.")] = None,
    hidden: Annotated[int | None, _number("Hidden units.")] = None,
    epochs: Annotated[int | None, _number("Passes over the data.")] = None,
    seed: Annotated[int | None, _number("The seed of all random numbers.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Any option of the model or the rule. Repeatable."),
    ] = None,
    validation: Annotated[
        list[Path] | None,
        typer.Option(help="A recording that judges the candidates, in place of held-out rows."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(min=1, help="Roughly the most seconds. By default the work is fixed instead."),
    ] = None,
    device: Device = "cpu",
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Learn a model from recordings, and compare it with ARX on rows that were held out."""
    from boltzdyn import registry
    from boltzdyn.identification.recipes import Recipe
    from boltzdyn.identification.search import search
    from boltzdyn.training.deadline import until

    named = {
        "history": history,
        "input_delay": input_delay,
        "hidden": hidden,
        "epochs": epochs,
        "seed": seed,
    }
    given = _options(option or []) | {n: value for n, value in named.items() if value is not None}
    forecasts = model is None or "simulate" in registry.find_model(model).can
    if model and registry.find_model(model).form == "memories":
        raise InputError(f"{model} stores patterns, not recordings. Use it from Python.")
    _check_labels(model, reading.labels)
    if model and rule:
        registry.find_rule(rule, model)
    if plot and not forecasts:
        raise InputError(f"--plot draws free runs, which {model} does not make.")
    to = Destinations(out, plot, force)
    to.check([*files, *(validation or ())])
    to.check_model()
    columns = column_names(states), column_names(actions)
    are_cases = not forecasts and given.get("window", 1) == 1
    try:
        table = load_table(files, *columns, reading, "cases" if are_cases else "fit")
    except InputError:
        if not are_cases or reading.timing != "auto":
            raise
        reading = replace(reading, timing="ignore")  # separate cases need no even times
        table = load_table(files, *columns, reading)
    to.check(table.files)

    result: dict[str, Any] = {"out": str(out)}
    settings = [f"--validation={path}" for path in validation or ()]
    settings += [f"--device={device}"] * (device != "cpu")
    other = _validation(validation, table, reading) if validation else None
    to.check([] if other is None else other.files)
    judge = None if other is None else other.data
    if forecasts:
        say("Free-run error on the held-out rows, relative to the states' standard deviation:")
        tools: dict[str, Any] = {"device": device, "report": lambda line: say(f"  {line}")}
        found = search(table.data, judge, given, model, rule, budget=budget, **tools)
        fitted, recipe = found.model, found.chosen.recipe
        result |= verdict.comparison(found, table)
        result["findings"] = _told(found.findings, table, other)
        result["fitted_on_all_rows"] |= judge is not None
    else:
        recipe, deadline = Recipe(str(model), rule, given).having(), time.monotonic()
        with until(deadline := deadline + (budget or math.inf)):
            fitted = recipe.fit(table.data, device, validation=judge)
        if time.monotonic() > deadline:
            result |= {"skipped": ["the end of training"], "repeatable": False}
    fitted.reading = {"states": table.states, "actions": table.actions}
    _save(fitted, out, force)
    result |= {"model": recipe.model, "rule": recipe.rule, "options": dict(recipe.options)}
    if forecasts and found.is_open:
        settings += [*_option_words(given), *[f"--budget={budget}"] * bool(budget)]
        result |= {"rule": fitted.training["rule"], "options": asdict(fitted.options)}
    else:
        settings += [f"--model={recipe.model}", f"--rule={recipe.rule}"]
        settings += _option_words(recipe.options)
    result["command"] = _command(files, table, reading, settings, out)
    if as_json:
        print_json(result)
    else:
        verdict.show(result)
    if plot:
        _draw(found, table, plot)


def _save(model: "Model", out: Path, force: bool) -> None:
    """A disk may fill, or a folder go, while a model is trained."""
    try:
        # `save` would expand a leading ~, and so write to a file that has not been checked.
        model.save(out.absolute() if str(out).startswith("~") else out, force=force)
    except BoltzdynError as error:
        name = f"boltzdyn-model-{uuid.uuid4().hex[:8]}.npz"
        for folder in (Path.cwd, caches.folder, tempfile.gettempdir):
            with suppress(BoltzdynError, OSError):
                model.save(spare := Path(folder(), name))
                break
        else:
            raise
        raise BoltzdynError(f"{error} The trained model is kept in {spare}") from error


def _check_labels(model: str | None, labels: str | None) -> None:
    from boltzdyn import registry

    able = {name: entry for name, entry in registry.models().items() if entry.labels}
    static = [name for name, entry in able.items() if entry.form == "static"]
    if labels and model not in able:
        others = ", ".join(name for name in able if name not in static)
        raise InputError(
            f"--labels needs a --model that takes them: {', '.join(static)} for a label on each "
            f"row, or {others} for one on each trajectory."
        )
    if model in static and not labels:
        raise InputError(f"{model} learns classes. Name their column with --labels.")


def _options(pairs: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes NAME=VALUE, not {pair!r}.")
        if re.fullmatch(r"\d+,0\d+|0,\d+", text):
            raise InputError(f"A comma parts values. Write {name}={text.replace(',', '.')}")
        values = [_value(part.strip()) for part in text.split(",")]
        options[name.strip().replace("-", "_")] = values if len(values) > 1 else values[0]
    for name in {"history", "input_history", "input_delay"} & options.keys():
        if not isinstance(options[name], int):
            raise InputError(f"{name} must be a whole number, not {options[name]!r}.")
    for name in {"device", "threads", "progress", "validation", "data", "rule"} & options.keys():
        raise InputError(f"{name} cannot be set with --option.")
    return options


def _value(text: str) -> object:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _validation(files: list[Path], table: "Readout", reading: Reading) -> "Readout":
    """With the columns and the step of the training data."""
    from boltzdyn.data.schema import Encoding, Schema

    with warnings.catch_warnings(action="ignore"):
        like = Schema.fit(table.data, Encoding())
    return load_table(files, table.states, table.actions, reading, "simulate", like)


def _told(findings: "list[Finding]", table: "Readout", validation: "Readout | None") -> list[str]:
    from boltzdyn.identification.diagnostics.findings import grouped

    lines = [
        (validation if validation and alike[0].in_validation else table).describe(*alike)
        for alike in grouped(findings)
    ]
    for line in lines:
        say(f"Warning: {line}")
    return lines


def _command(
    files: list[Path], table: "Readout", reading: Reading, settings: list[str], out: Path
) -> str:
    words = ["boltzdyn", "fit", *(f"./{p}" if str(p).startswith("-") else str(p) for p in files)]
    for role, names in (("states", table.states), ("actions", table.actions)):
        words += [f"--{role}={reading_files.names_argument(names)}"] if names else []
    return shlex.join(
        [*words, *reading_files.reading_arguments(reading), *settings, f"--out={out}"]
    )


def _option_words(options: Mapping[str, Any]) -> list[str]:
    texts = (",".join(map(str, v)) if isinstance(v, list) else str(v) for v in options.values())
    return [f"--option={name}={text}" for name, text in zip(options, texts, strict=True)]


def _draw(found: "Identification", table: "Readout", path: Path) -> None:
    from boltzdyn.figures.series import draw_series

    runs, model = found.held_out, found.model
    forecast = model.simulate(runs, found.warmup)
    seen = ", which it has since learned from" * found.is_refitted
    title = f"{model.name}: free runs on the held-out rows{seen}"
    names = (table.data.names or ())[: table.data.states[0].shape[1]]
    draw_series(path, title, names, runs.states, forecast, PLOT_MARK, runs)
