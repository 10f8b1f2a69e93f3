"""What a study will have measured, as far as that is known before it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from boltzdyn import registry
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.study_file import Exhibits, exhibits_of
from boltzdyn.registry import ExhibitEntry, Outline, RunOutline
from boltzdyn.studies.matrix import Run, shown

LABELS = ("dataset", "model", "variant", "rule", "history", "gain", "seed")
MEASUREMENT = ("run", "split", "horizon", "metric", "method", "value", "stderr", "status")
CLASHING = "option_"  # begins the column of an option that is named like one of those


def outline_of(study: Mapping[str, Any], runs: Sequence[Run]) -> Outline:
    values: dict[str, set[Any]] = {}
    for run in runs:
        for name, value in run.options.items():
            values.setdefault(name, set()).add(value)
    varying = (name for name in sorted(values) if len(values[name]) > 1 and name not in LABELS)
    columns = [*LABELS, *(CLASHING * (name in MEASUREMENT) + name for name in varying)]
    listed = [
        RunOutline(
            labels_of(run, columns),
            run.options,
            run.traits(study),
            frozenset(entry.name for entry in run.evaluators(study)),
            run.metrics(study),
            run.splits,
        )
        for run in runs
    ]
    return Outline(study, listed, columns)


def labels_of(run: Run, columns: Sequence[str]) -> dict[str, Any]:
    """A run's cells in those columns of metrics.csv."""
    found = {name: run.options.get(name.removeprefix(CLASHING)) for name in columns}
    return {n: shown(v) if isinstance(v, tuple) else v for n, v in found.items()} | run.labels


def checked_exhibits(outline: Outline) -> Exhibits:
    """With their options' defaults. One that cannot be drawn is refused."""
    checked: Exhibits = {}
    for stem, (kind, options) in exhibits_of(outline.study).items():
        entry = registry.find(ExhibitEntry, kind)
        try:
            for name in options.keys() - set(entry.options):
                raise unknown(f"key of {kind!r}", name, ["kind", "name", *entry.options])
            checked[stem] = kind, entry.check(outline, options) if entry.check else options
        except InputError as error:
            raise InputError(f"{outline.study['name']}.yaml: exhibits: {stem}: {error}") from None
    return checked
