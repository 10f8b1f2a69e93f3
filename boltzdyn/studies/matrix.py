"""From a study's blocks to its runs, each with every option resolved."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import PurePath
from typing import Any

from boltzdyn import registry
from boltzdyn.errors import InputError, unknown
from boltzdyn.registry import SEARCH, DatasetEntry, EvaluatorEntry, ModelEntry, RunTraits
from boltzdyn.studies import learners

AXES = ("history", "gain", "seed", "epochs")  # options that a block sets by keys of their own
# Studies once ran narx under the name mlp, and such files are still about.
WRITE_NARX = "For the perceptron that takes this, write 'narx' in place of 'mlp'."
COSTS = "parameters", "train_seconds"  # metrics of every run
# The ends of metrics' names.
HIGHER_IS_BETTER = "likelihood", "overlap", "auroc", "spearman", "accuracy", "r2", "f1", "return"
IMAGE_SUFFIXES = ".gif", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp"


@dataclass(frozen=True)
class Run:
    dataset: str
    model: str
    rule: str
    variant: str
    model_options: dict[str, Any]
    rule_options: dict[str, Any]
    splits: tuple[str, ...]  # those that are scored
    rejoined: bool = False  # whether it learns from the validation split too

    @property
    def options(self) -> dict[str, Any]:
        return self.model_options | self.rule_options

    @property
    def labels(self) -> dict[str, Any]:
        """What tells this run from the study's others, as in metrics.csv."""
        return {
            "dataset": self.dataset,
            "model": self.model,
            "variant": self.variant,
            "rule": self.rule,
            "history": self.model_options.get("history"),
            "gain": self.model_options.get("gain"),
            "seed": self.rule_options.get("seed"),
        }

    def traits(self, study: Mapping[str, Any]) -> RunTraits:
        dataset = study["datasets"][self.dataset]
        return RunTraits(
            learners.find_model(self.model),
            learners.find_rule(self.rule, self.model),
            rendered=dataset["source"] == "pendulum",
            actions=_has_actions(dataset),
            images=_has_images(dataset),
            settings={**dataset, **study["evaluation"], "splits": list(self.splits)},
        )

    def evaluators(self, study: Mapping[str, Any]) -> list[EvaluatorEntry]:
        traits, only = self.traits(study), study["evaluation"].get("only")
        suited = (entry for entry in registry.entries(EvaluatorEntry) if entry.suits(traits))
        return [entry for entry in suited if not only or entry.name in (*only, "axes")]

    def metrics(self, study: Mapping[str, Any]) -> frozenset[str]:
        """Those that it may get."""
        timed = ["step_seconds"] * ("simulate" in learners.find_model(self.model).can)
        counted = ["epochs"] * ("epochs" in self.rule_options)
        scored = (name for entry in self.evaluators(study) for name in entry.metrics)
        return frozenset([*COSTS, *timed, *counted, *scored])


@dataclass(frozen=True)
class Choice:
    """Among a block's settings of one model on one data set.

    Attributes:
        trials: for each setting, its runs on the validation data.
        finals: for each new seed, every setting's run. Only the best is made.
    """

    metric: str
    best: str
    trials: list[list[Run]]
    finals: list[list[Run]]


def expand(study: Mapping[str, Any]) -> list[Run]:
    """All runs but those that wait for a choice."""
    runs: dict[tuple[Any, ...], Run] = {}
    for index, block in enumerate(study["runs"]):
        try:
            for run in _block_runs(block, study):
                if runs.setdefault(tuple(run.labels.values()), run) != run:
                    if name := block.get("variant"):
                        raise InputError(
                            f"An earlier block runs {run.labels} with other options, epochs or "
                            f"choices. Give one of them another variant than {name!r}."
                        )
                    raise InputError(
                        f"An earlier block runs {run.labels} for other epochs, or only one of "
                        "them chooses. Move epochs under options in one, which makes it a variant."
                    )
        except InputError as error:
            raise InputError(f"{study['name']}.yaml: runs.{index}: {error}") from None
    known = {name for run in runs.values() for name in (*run.model_options, *run.rule_options)}
    for name in study["options"].keys() - known:
        message = f"{study['name']}.yaml: options: {unknown('option', name, known)}"
        if any(run.model == "mlp" for run in runs.values()) and name in _options_of("narx"):
            message += f" {WRITE_NARX}"
        raise InputError(message)
    return list(runs.values())


def choices(study: Mapping[str, Any]) -> Iterator[Choice]:
    made: set[tuple[str, str]] = set()
    for index, block in enumerate(study["runs"]):
        if not (choose := block["choose"]):
            continue
        groups: dict[tuple[str, str], dict[tuple[Any, ...], list[Run]]] = {}
        for run in _block_runs(block, study):
            setting = tuple((run.labels | {"seed": None}).values())
            groups.setdefault((run.dataset, run.model), {}).setdefault(setting, []).append(run)
        if twice := made & groups.keys():
            raise InputError(
                f"{study['name']}.yaml: runs.{index}: An earlier block chooses for {min(twice)} "
                "too. Put all its settings in one block, or give the data set a second name."
            )
        made |= groups.keys()
        _check_choice(choose)
        best = "highest" if choose["metric"].endswith(HIGHER_IS_BETTER) else "lowest"
        splits = tuple(study["evaluation"]["splits"])
        for settings in groups.values():
            firsts = [runs[0] for runs in settings.values()]
            is_random = any("seed" in run.rule_options for run in firsts)
            seeds = choose["seeds"] if is_random else choose["seeds"][:1]
            finals = [[_final(run, seed, splits) for run in firsts] for seed in seeds]
            yield Choice(choose["metric"], choose["best"] or best, [*settings.values()], finals)


def _check_choice(choose: Mapping[str, Any]) -> None:
    if (metric := choose["metric"]) == "epochs" or metric.endswith("_seconds"):
        raise InputError(f"choose needs a score on the validation data, and {metric} is a cost.")
    if ("coverage" in metric or metric.startswith("late")) and not choose["best"]:
        raise InputError(f"The best {metric} is neither the lowest nor the highest. Give `best`.")


def _final(run: Run, seed: int, splits: tuple[str, ...]) -> Run:
    options = run.rule_options | ({"seed": seed} if "seed" in run.rule_options else {})
    variant = f"{run.variant} (chosen)".strip()
    return replace(run, variant=variant, rule_options=options, splits=splits)


def _options_of(model: str) -> list[str]:
    entry = learners.find_model(model)
    return entry.options.names() + learners.find_rule(entry.default_rule, model).options.names()


def _block_runs(block: Mapping[str, Any], study: Mapping[str, Any]) -> Iterator[Run]:
    datasets = study["datasets"]
    for dataset, model in product(block["dataset"] or datasets, block["model"]):
        if dataset not in datasets:
            raise unknown("dataset", dataset, datasets)
        flaws = {n: _unsuitable(learners.find_model(model), n, d) for n, d in datasets.items()}
        if flaws[dataset] and (block["dataset"] or all(flaws.values())):
            raise InputError(flaws[dataset])
        if not block["dataset"] and (flaws[dataset] or _lacks_bits(model, dataset, datasets)):
            continue
        try:
            yield from _model_runs(model, dataset, block, study)
        except InputError as error:
            if model == "mlp" and _suits_narx(dataset, block, study):
                raise InputError(f"{error} {WRITE_NARX}") from None
            raise


def _suits_narx(dataset: str, block: Mapping[str, Any], study: Mapping[str, Any]) -> bool:
    try:
        return bool(list(_model_runs("narx", dataset, block, study)))
    except InputError:
        return False


def _model_runs(
    model: str, name: str, block: Mapping[str, Any], study: Mapping[str, Any]
) -> Iterator[Run]:
    entry, dataset = learners.find_model(model), study["datasets"][name]
    rendered, of_model = dataset["source"] == "pendulum", entry.options.names()
    splits, rejoined = _scoring(model, name, block, study)
    for rule in block["rule"] or [entry.default_rule]:
        of_rule = learners.find_rule(rule, model).options.names()
        axes = _axes(block, study["options"], of_model + of_rule, f"{model!r} with {rule!r}")
        for values in product(*axes.values()):
            given = dict(zip(axes, values, strict=True))
            for_rule = {option: given.pop(option) for option in of_rule if option in given}
            if rendered and "input_history" in of_model:
                history = asdict(entry.options(**given))["history"]
                given.setdefault("input_history", max(history, 1))
            model_options = asdict(entry.options(**given))
            rule_options = asdict(learners.rule_options(rule, model, for_rule))
            if rejoined and "patience" in of_rule:  # no rows are left on which to stop
                rule_options["patience"] = 0
            resolved = model_options | rule_options
            _check_warmup(entry, resolved, name, dataset)
            if rendered:
                _check_fit(resolved, name, dataset)
            variant = _variant(block, resolved)
            yield Run(name, model, rule, variant, model_options, rule_options, splits, rejoined)


def _scoring(
    model: str, name: str, block: Mapping[str, Any], study: Mapping[str, Any]
) -> tuple[tuple[str, ...], bool]:
    """The splits that a run is scored on, and whether it learns from the validation split.

    No run is scored on rows that it has learned from.
    """
    splits = tuple(study["evaluation"]["splits"])
    rejoined = model == SEARCH or study["datasets"][name].get("learn_from") == "estimation"
    if block["choose"] and rejoined:
        raise InputError(
            f"choose needs held-out validation data, and {model!r} learns from that of {name!r}."
        )
    if block["choose"] or "test" not in splits:
        return ("validation",), False
    return ("test",) if rejoined else splits, rejoined


def _variant(block: Mapping[str, Any], resolved: Mapping[str, Any]) -> str:
    """A block's own name for its variant stands for the options that have only one value."""
    name = block.get("variant", "")
    listed = sorted(n for n, values in block["options"].items() if len(values) > 1 or not name)
    return " ".join([name, *(f"{n}={shown(resolved[n])}" for n in listed)]).strip()


def _axes(
    block: Mapping[str, Any], common: Mapping[str, Any], known: list[str], owner: str
) -> dict[str, list[Any]]:
    """The values that a block gives each of the known options."""
    for name in block["options"]:
        if name in AXES[:-1]:
            raise InputError(f"{name} is a key of the block itself, not one of its options.")
        if name not in known:
            raise unknown(f"option of {owner}", name, known)
    axes = {name: [value] for name, value in common.items()}
    axes |= {n: block[n] if n != "epochs" else [block[n]] for n in AXES if block[n]}
    return {name: values for name, values in (axes | block["options"]).items() if name in known}


def shown(value: object) -> str:
    return "-".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _has_actions(dataset: Mapping[str, Any]) -> bool:
    if public := registry.named(DatasetEntry).get(dataset["source"]):
        return public.actions
    return dataset["source"] != "files" or bool(dataset["actions"])


def _has_images(dataset: Mapping[str, Any]) -> bool:
    if public := registry.named(DatasetEntry).get(dataset["source"]):
        return public.images
    if dataset["source"] == "files":
        return PurePath(dataset["paths"][0]).suffix.lower() in IMAGE_SUFFIXES
    return bool(dataset.get("observe", "pixels") == "pixels")


def _unsuitable(entry: ModelEntry, name: str, dataset: Mapping[str, Any]) -> str:
    """Why a model cannot learn from a data set; empty if it can."""
    model, source = entry.name, dataset["source"]
    public = registry.named(DatasetEntry).get(source)
    if entry.form != "recordings":
        suits = source != "pendulum"
    elif source == "pendulum":
        suits = "history" in entry.options.names()
    else:
        suits = not (public and public.independent)
    if not suits:
        return f"{model!r} cannot learn from {name!r}: it takes another kind of data."
    if entry.form != "recordings" and dataset.get("learn_from") == "estimation":
        return f"learn_from: estimation is for models of motion, and {model!r} is none."
    if entry.form == "static" and entry.labels and not (public and public.labels):
        return f"{model!r} needs labels, and {name!r} has none."
    return ""


def _lacks_bits(model: str, name: str, datasets: Mapping[str, Any]) -> bool:
    """Whether a model of binary cases would refuse a data set, as far as that is known.

    If it would refuse them all, its own message is the clearest.
    """
    entry, public = learners.find_model(model), registry.named(DatasetEntry)
    is_binary = entry.form != "recordings" and getattr(entry.profile, "visible", "") == "binary"
    known = {n: public.get(dataset["source"]) for n, dataset in datasets.items()}
    real = {n for n, own in known.items() if own and not own.binary}
    real |= {n for n, dataset in datasets.items() if dataset["source"] == "pendulum"}
    return is_binary and name in real and real != datasets.keys()


def _check_warmup(
    entry: ModelEntry, options: Mapping[str, Any], name: str, dataset: Mapping[str, Any]
) -> None:
    model = entry.name
    history = options.get("history", 0)
    has_actions = entry.actions and _has_actions(dataset) and "history" in options
    moves = options.get("input_history", max(history, 1)) - 1 + options.get("input_delay", 0)
    if (lead := max(history, moves if has_actions else 0)) > dataset.get("warmup", lead):
        raise InputError(f"{model!r} reads {lead} rows back. Raise the warmup of {name!r} to that.")


def _check_fit(options: Mapping[str, Any], name: str, dataset: Mapping[str, Any]) -> None:
    """Whether a data set's trajectories are long enough for a run."""
    if options["input_delay"] == 0:
        raise InputError(f"input_delay cannot be 0 for {name!r}. The nearest valid value is 1.")
    if options.get("input_history", 0) > max(options["history"], 1):
        raise InputError(
            f"input_history cannot exceed history for {name!r}, whose lead-in follows history."
        )
    limits = {
        "input_delay": dataset["lead_in"] + 1,
        "history": dataset["lead_in"] + 2 - options["input_delay"],
        "horizon": dataset["steps"],
    }
    for option, most in limits.items():
        if options.get(option, 1) > most:
            raise InputError(
                f"{option} cannot be {options[option]} with the lead_in and steps of {name!r}. "
                f"The nearest valid value is {most}."
            )
