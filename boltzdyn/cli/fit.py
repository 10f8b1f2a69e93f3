"""The command `fit`."""

import re
import shlex
import tempfile
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boltzdyn import caches
from boltzdyn.cli import files as reading_files
from boltzdyn.cli.destinations import PLOT_MARK, Destinations
from boltzdyn.cli.files import Actions, Files, States, column_names, load_table, reads_files
from boltzdyn.cli.output import Device, Force, Json, Plot, print_json, print_table, say
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import BoltzdynError, InputError

if TYPE_CHECKING:
    from boltzdyn.cli.readout import Readout
    from boltzdyn.core.model import Model
    from boltzdyn.data.trajectories import Trajectories
    from boltzdyn.identification.search import Recipe, Search, Trial

STILL = 0.99  # an action that has one value so often tells little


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
        str | None, typer.Option(help="One of `boltzdyn models`. By default a few are tried.")
    ] = None,
    rule: Annotated[str | None, typer.Option(help="The learning rule.")] = None,
    history: Annotated[int | None, _number("Past steps that the model reads.")] = None,
    input_delay: Annotated[int | None, _number("Steps until an action first shows.")] = None,
    hidden: Annotated[int | None, _number("Hidden units.")] = None,
    epochs: Annotated[int | None, _number("Passes over the data.")] = None,
    seed: Annotated[int | None, _number("Of all random numbers.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Any option of the model or the rule. Repeatable."),
    ] = None,
    budget: Annotated[float, typer.Option(min=1, help="Roughly the seconds to spend.")] = 60,
    device: Device = "cpu",
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Learn a model from recordings, and compare it with ARX on their held-back last quarter."""
    from boltzdyn import registry
    from boltzdyn.identification.search import Recipe, Search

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
    to.check(files)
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
    _warn_of_still_actions(table)

    result: dict[str, Any] = {"out": str(out)}
    if forecasts:
        say("Free-run error on the held-back rows, relative to the states' standard deviation:")
        search = Search(_classes_mixed(table.data), given, device, lambda line: say(f"  {line}"))
        chosen = search.choose(model, rule, budget)
        (fitted, refitted), recipe = search.finish(chosen), chosen.recipe
        result |= _comparison(search, chosen, table) | {"fitted_on_all_rows": refitted}
    else:
        recipe = Recipe(str(model), rule, given).having()
        fitted = recipe.fit(table.data, device)
    fitted.reading = {"states": table.states, "actions": table.actions}
    _save(fitted, out, force)
    result |= {"model": recipe.model, "rule": recipe.rule, "options": dict(recipe.options)}
    result["command"] = _command(files, table, reading, recipe, device, out)
    if as_json:
        print_json(result)
    else:
        _print(result)
    if plot:
        _draw(search, chosen.model or fitted, table, plot)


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


def _classes_mixed(data: "Trajectories") -> "Trajectories":
    """The last trajectories are held back, and in a sorted file they would be one whole class."""
    if not data.labels:
        return data
    sizes, seen, places = Counter(data.labels), Counter[Any](), []
    for label in data.labels:
        places.append(seen[label] / sizes[label])
        seen[label] += 1
    order = sorted(range(len(data)), key=places.__getitem__)
    return data.excerpt([(index, 0, len(data.states[index])) for index in order])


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


def _warn_of_still_actions(table: "Readout") -> None:
    import numpy as np

    columns = np.concatenate(table.data.actions).T if table.data.actions else ()
    for name, column in zip(table.actions, columns, strict=True):
        known = column[~np.isnan(column)]
        changes = np.count_nonzero(np.diff(known))
        if len(known) and (changes < 2 or np.mean(known == np.median(known)) > STILL):
            say(f"Warning: the action {name!r} is too constant to learn its effect from.")


def _comparison(search: "Search", chosen: "Trial", table: "Readout") -> dict[str, Any]:
    names = _state_names(table)
    trials = [
        {
            "model": trial.recipe.model,
            "options": dict(trial.recipe.options),
            "relative_error": trial.score,
            "free_run_rmse": dict(zip(names, trial.errors, strict=False)),
            "seconds": trial.seconds,
            "chosen": trial is chosen,
        }
        for trial in search.trials
    ]
    linear = search.baseline
    if linear is None:
        verdict = "ARX cannot be fitted to this data, so there is no comparison."
    elif chosen.recipe.model == "arx" and chosen is not linear:
        verdict = "The ARX model that was asked for is saved."
    elif chosen is linear:
        verdict = (
            "ARX wins: no other model that was tried is clearly better. The ARX model is saved."
        )
    elif chosen.score >= linear.score:
        verdict = f"ARX wins: it is better than this {chosen.recipe.model}. Consider --model arx."
    else:
        verdict = (
            f"{chosen.recipe.model} has {1 - chosen.score / linear.score:.0%} less error than ARX."
        )
    return {"trials": trials, "verdict": verdict}


def _state_names(table: "Readout") -> tuple[str, ...]:
    """None for pixels, which are too many to list."""
    return () if table.data.frame_shape else table.states


def _command(
    files: list[Path], table: "Readout", reading: Reading, recipe: "Recipe", device: str, out: Path
) -> str:
    words = ["boltzdyn", "fit", *(f"./{p}" if str(p).startswith("-") else str(p) for p in files)]
    for role, names in (("states", table.states), ("actions", table.actions)):
        words += [f"--{role}={reading_files.names_argument(names)}"] if names else []
    words += [
        *reading_files.reading_arguments(reading),
        f"--model={recipe.model}",
        f"--rule={recipe.rule}",
    ]
    for name, value in recipe.options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words.append(f"--option={name}={text}")
    return shlex.join(
        [*words, *([] if device == "cpu" else [f"--device={device}"]), f"--out={out}"]
    )


def _draw(search: "Search", model: "Model", table: "Readout", path: Path) -> None:
    from boltzdyn.figures.series import draw_series

    forecast = model.simulate(search.runs, search.warmup)
    title = f"{model.name}: free runs on the held-back rows"
    names = (table.data.names or ())[: table.data.states[0].shape[1]]
    draw_series(path, title, names, search.runs.states, forecast, PLOT_MARK, search.runs)


def _print(result: dict[str, Any]) -> None:
    if trials := result.get("trials"):
        names = list(trials[0]["free_run_rmse"])[:4]
        print_table(
            ["", "model", "options", "relative error", *(f"RMSE of {n}" for n in names), "seconds"],
            (
                [
                    "*" if trial["chosen"] else "",
                    trial["model"],
                    " ".join(f"{name}={value}" for name, value in trial["options"].items()),
                    float(trial["relative_error"]),
                    *(float(trial["free_run_rmse"][name]) for name in names),
                    round(trial["seconds"], 1),
                ]
                for trial in trials
            ),
        )
        print(f"\n{result['verdict']}")
    rows = "all rows" if result.get("fitted_on_all_rows", True) else "the first three quarters"
    print(f"Wrote {result['out']}, fitted on {rows}. To repeat this fit:\n\n{result['command']}")
