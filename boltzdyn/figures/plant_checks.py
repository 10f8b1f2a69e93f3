"""What the comparison with ARX needs of a study, so that it is refused before any training."""

from collections.abc import Mapping
from typing import Any

from boltzdyn.errors import InputError, unknown
from boltzdyn.registry import SEARCH, Outline


def runs(outline: Outline, options: dict[str, Any]) -> dict[str, Any]:
    options = {"model": SEARCH, "relative": [], **options}
    if not isinstance(relative := options["relative"], list):
        options["relative"] = relative = [relative]
    _check_datasets(outline, relative)
    if (model := options["model"]) == "arx":
        raise InputError("model names what is compared with ARX, so it cannot be arx.")
    split = outline.study["evaluation"]["splits"][-1]
    scored = [r.labels for r in outline.runs if split in r.splits and "free_run_rmse" in r.metrics]
    linear = {own["dataset"] for own in scored if own["model"] == "arx"}
    settings: dict[str, set[tuple[Any, ...]]] = {}
    for own in scored:
        if own["model"] == model and own["dataset"] in linear:
            settings.setdefault(own["dataset"], set()).add((*{**own, "seed": None}.values(),))
    if not settings:
        raise InputError(f"It needs runs of {model!r} and of 'arx' on the same recordings.")
    for name, found in settings.items():
        if len(found) > 1:
            raise InputError(f"It shows one setting of {model!r}, and {name!r} has {len(found)}.")
    return options


def table(outline: Outline, options: dict[str, Any]) -> dict[str, Any]:
    options = runs(outline, {"published": {}, "note": "", **options})
    published = options["published"]
    if not isinstance(published, Mapping) or not all(
        isinstance(t, str) for t in published.values()
    ):
        raise InputError(
            'published gives a text for a data set, as in { tanks: "0.33 (a paper)" }.'
        )
    if not isinstance(options["note"], str):
        raise InputError(f"note must be a text, not {options['note']!r}.")
    _check_datasets(outline, list(published))
    return options


def _check_datasets(outline: Outline, names: list[Any]) -> None:
    known = list(outline.study["datasets"])
    for name in names:
        if name not in known:
            raise unknown("dataset", name, known)
