"""The commands that list models and run studies."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli.output import Json, print_json, print_table
from boltzdyn.errors import InputError
from boltzdyn.systems import require_posix


def models(
    name: Annotated[str | None, typer.Argument(help="Describe this model's options.")] = None,
    rule: Annotated[
        str | None, typer.Option(help="With a name: describe this rule, and not the default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the models with their rules and calls, or describe the options of one."""
    from boltzdyn import registry

    if name is not None:
        _describe(name, rule or registry.find_model(name).default_rule, as_json)
        return
    if rule is not None:
        raise InputError("A rule's options depend on the model. Name one: models rbm --rule cd.")
    listed = [
        {"name": name, "family": entry.family, "rules": registry.rules_for(name), "can": entry.can}
        for name, entry in registry.models().items()
    ]
    if as_json:
        print_json(listed)
    else:
        rows = (
            [m["name"], m["family"], ", ".join(m["rules"]), ", ".join(m["can"])] for m in listed
        )
        print_table(["name", "family", "rules", "can"], rows)


def _describe(name: str, rule: str, as_json: bool) -> None:
    from boltzdyn.descriptions import model_options, rule_options

    found = {name: model_options(name), rule: rule_options(rule, name)}
    listed = [{"of": owner, **asdict(own)} for owner, options in found.items() for own in options]
    if as_json:
        print_json(listed)
    else:
        rows = ([*map(str, option.values())] for option in listed)
        print_table(["of", "option", "default", "values", "meaning"], rows)


def run(
    context: typer.Context,
    study: Annotated[str, typer.Argument(help="A study's name, such as quick, or a YAML file.")],
    cores: Annotated[str, typer.Option(metavar="N", help="How many to use, or all.")] = "all",
) -> None:
    """Run a study, with its results under the working folder. Other options go to Snakemake."""
    require_posix("boltzdyn run")
    from boltzdyn import caches, storage
    from boltzdyn.provenance.environment import PIPELINE_ROOT

    storage.check_writable(Path(".snakemake", "log", "run"))
    caches.make_writable(Path(".snakemake", "cache"))
    others = ["--config" if word == "-C" else word for word in context.args]
    # Snakemake heeds only the last --config, so the study joins the user's.
    if "--config" not in others:
        others.append("--config")
    others.insert(len(others) - others[::-1].index("--config"), f"study={study}")
    quiet = (
        []
        if {"-n", "--dry-run", "--quiet", "-q"} & {*others}
        else ["--quiet", "rules", "reason", "host"]
    )
    rules = "--snakefile", str(PIPELINE_ROOT / "Snakefile")
    sys.argv = ["snakemake", *quiet, *rules, "--cores", cores, *others]  # the rules read it too
    from snakemake.cli import main as snakemake

    snakemake()


def clean(
    results: Annotated[Path, typer.Option(help="The folder that holds the store.")] = Path(
        "results"
    ),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Remove the store's entries that no study in the results folder and no running job uses."""
    require_posix("boltzdyn clean")
    from boltzdyn.studies.clean import clean as remove_unused

    freed = remove_unused(results, dry_run)
    for entry in freed if dry_run else ():
        print(f"{entry.key} {entry.stage} {entry.size / 1e6:.1f} MB")
    count = f"{len(freed)} {'entry' if len(freed) == 1 else 'entries'}"
    megabytes = sum(entry.size for entry in freed) / 1e6
    print(f"{'Would remove' if dry_run else 'Removed'} {count}, {megabytes:.1f} MB.")
