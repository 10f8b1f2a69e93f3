"""From a study's blocks to its runs, each with every option resolved."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from boltzdyn import catalogue
from boltzdyn.errors import InputError, unknown

AXES = ("history", "gain", "seed", "epochs")  # options that a block sets by keys of their own


@dataclass(frozen=True)
class Run:
    dataset: str
    model: str
    rule: str
    variant: str
    model_options: dict[str, Any]
    rule_options: dict[str, Any]

    @property
    def labels(self) -> dict[str, Any]:
        """What tells this run from the study's others, as in metrics.csv."""
        return {
            "dataset": self.dataset,
            "model": self.model,
            "variant": self.variant,
            "rule": self.rule,
            "history": self.model_options["history"],
            "gain": self.model_options["gain"],
            "seed": self.rule_options.get("seed"),
        }


def expand(study: Mapping[str, Any]) -> list[Run]:
    runs: dict[tuple[Any, ...], Run] = {}
    for index, block in enumerate(study["runs"]):
        try:
            for run in _block_runs(block, study["datasets"]):
                if runs.setdefault(tuple(run.labels.values()), run) != run:
                    raise InputError(
                        f"An earlier block runs {run.labels} for other epochs. Move epochs under "
                        "options in one of them, which makes it a variant."
                    )
        except InputError as error:
            raise InputError(f"{study['name']}.yaml: runs.{index}: {error}") from None
    return list(runs.values())


def _block_runs(block: Mapping[str, Any], datasets: Mapping[str, Any]) -> Iterator[Run]:
    for dataset, model in product(block["dataset"] or list(datasets)[:1], block["model"]):
        if dataset not in datasets:
            raise unknown("dataset", dataset, datasets)
        entry = catalogue.find_model(model)
        for rule in block["rule"] or [entry.default_rule]:
            of_model, of_rule = (
                entry.options.names(),
                catalogue.find_rule(rule, model).options.names(),
            )
            axes = {
                name: block[name] for name in AXES if block[name] and name in of_model + of_rule
            }
            axes |= {"epochs": [axes["epochs"]]} if "epochs" in axes else {}
            for name in block["options"]:
                if name in AXES[:-1]:
                    raise InputError(
                        f"{name} is a key of the block itself, not one of its options."
                    )
                if name not in of_model + of_rule:
                    raise unknown(f"option of {model!r} with {rule!r}", name, of_model + of_rule)
            axes |= block["options"]
            for values in product(*axes.values()):
                given = dict(zip(axes, values, strict=True))
                model_options = entry.options(**{n: given[n] for n in given if n in of_model})
                rule_options = catalogue.rule_options(
                    rule, model, {n: given[n] for n in given if n in of_rule}
                )
                resolved = asdict(model_options) | asdict(rule_options)
                _check_history(resolved, dataset, datasets[dataset]["lead_in"])
                variant = " ".join(f"{name}={resolved[name]}" for name in sorted(block["options"]))
                yield Run(
                    dataset, model, rule, variant, asdict(model_options), asdict(rule_options)
                )


def _check_history(options: Mapping[str, Any], dataset: str, lead_in: int) -> None:
    longest = lead_in + 1 - max(options["input_delay"] - 1, 0)
    if options["history"] > longest:
        raise InputError(
            f"history cannot be {options['history']} with the {lead_in} lead-in frames of "
            f"{dataset!r}. The nearest valid value is {longest}; or raise lead_in."
        )
