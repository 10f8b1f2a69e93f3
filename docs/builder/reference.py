"""The reference, written from the code into the pages of docs/reference as the site is built."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel

from boltzdyn import descriptions, registry, storage
from boltzdyn.cli.main import app
from boltzdyn.descriptions import Described, section
from boltzdyn.figures.general import options as exhibit_options
from boltzdyn.provenance import lineage
from boltzdyn.provenance.records import Record
from boltzdyn.studies import config, sources
from docs.builder import interface
from docs.builder.pages import ROOT

# A paragraph that readers of the plain Markdown see in the place of the generated text.
PLACE = re.compile(r"^<!-- generated: (\S+) -->\n(?:.+\n)*", re.MULTILINE)
FAMILY_PAGES = {"hopfield": "diffusion", "state_rbm": "identification"}  # others have their own
SECTIONS: dict[str, type[BaseModel]] = {
    "config.yaml": config.Settings,
    "The top level": config.Study,
    "A block of runs": config.Runs,
    "choose": config.Choose,
    "evaluation": config.Evaluation,
    "source: pendulum": sources.Pendulum,
    "source: files": sources.Logs,
    "source: gymnasium": sources.Environment,
    "control": sources.Control,
    "Any source but the pendulum": sources.Prepared,
}


def filled(text: str) -> str:
    return PLACE.sub(lambda place: "\n\n".join(PARTS[place[1]]()) + "\n", text)


def models() -> Iterator[str]:
    for name, entry in registry.models().items():
        rules = [f"[`{rule}`](rules.md#{rule})" for rule in registry.rules_for(name)]
        title = f"**{entry.profile.title}.** " if entry.profile else ""
        yield f"## {name}"
        yield title + _explained(entry)
        yield f"Its rules are {', '.join(rules)}; the default is `{entry.default_rule}`."
        yield f"It answers {', '.join(f'[`{call}`](python.md#{call})' for call in entry.can)}."
        yield _options(descriptions.model_options(name))
        if changed := [f"`{key}={_plain(value)}`" for key, value in entry.rule_defaults.items()]:
            yield f"For this model, a rule's defaults change to {', '.join(changed)}."


def rules() -> Iterator[str]:
    for name in registry.rule_names():
        yield f"## {name}"
        for form in (own for own in registry.entries(registry.RuleEntry) if own.name == name):
            able = [own for own, entry in registry.models().items() if form.needs in entry.offers]
            linked = ", ".join(f"[`{own}`](models.md#{own})" for own in able)
            yield f"For {linked}. {_explained(form)}"
            yield _options(descriptions.described(form.options.parse(name, {})))


def commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        yield f"## {name}"
        yield f"```text\nboltzdyn {' '.join([name, *map(_spelling, arguments)])} [OPTIONS]\n```"
        yield _help(command.help)
        rows = (
            [f"`{_spelling(own)}`", _flag_default(own), _help(own.help)] for own in command.params
        )
        yield _table(["Argument or option", "Default", "Meaning"], rows)


def study_file() -> Iterator[str]:
    for title, kind in SECTIONS.items():
        inherited = {*kind.__bases__[0].__pydantic_fields__} - {*inspect.get_annotations(kind)}
        schemas, rows = kind.model_json_schema()["properties"], []
        for name, key in kind.model_fields.items():
            if name not in {*inherited, "source"}:
                choices = ", ".join(f"`{own}`" for own in schemas[name].get("enum", ()))
                meaning = f"{key.description or ''}{choices and f' One of {choices}.'}"
                rows.append(
                    [
                        f"`{name}`",
                        "required" if key.is_required() else _default(key.default),
                        meaning,
                    ]
                )
        yield from (f"## {title}", _summary(kind), _table(["Key", "Default", "Meaning"], rows))
    yield "## General exhibits"
    rows = []
    for name, meaning in section(exhibit_options.__doc__, "Keys").items():
        kinds = {k: own[name] for k, own in exhibit_options.DEFAULTS.items() if name in own}
        default = _default(next(iter(kinds.values())))
        required = name in ("metric", *exhibit_options.AXES)
        rows.append([f"`{name}`", ", ".join(kinds), "required" if required else default, meaning])
    yield _table(["Key", "Of", "Default", "Meaning"], rows)


def formats() -> Iterator[str]:
    kinds = section(storage.stamp.__doc__, "Formats").items()
    rows = ([f"`{k}`", str(storage.stamp(k, {})["version"]), text] for k, text in kinds)
    yield from ("## Formats and versions", _table(["Format", "Version", "What it is"], rows))
    yield from ("## A record", _summary(Record), _fields(descriptions.attributes(Record)))
    yield from ("## A lineage", inspect.cleandoc(lineage.__doc__ or "").partition("Fields:")[0])
    yield _fields(section(lineage.__doc__, "Fields"))


PARTS: dict[str, Callable[[], Iterator[str]]] = {
    "python": interface.page,
    "commands": commands,
    "models": models,
    "rules": rules,
    "study-file": study_file,
    "formats": formats,
}


def _explained(entry: registry.Entry) -> str:
    """A link to the page of its family, which is a folder of `boltzdyn.models`."""
    folder = entry.module.removeprefix("boltzdyn.models.").partition(".")[0]
    page = f"{FAMILY_PAGES.get(folder, folder)}.md"
    return f"[Its family's page](../{page}) explains it." * (ROOT / "docs" / page).is_file()


def _summary(kind: Any) -> str:
    return " ".join(inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0].split())


def _help(text: str | None) -> str:
    """With options as code, or their two hyphens would be set as a dash."""
    return re.sub(r"(?<![`\w-])--[\w-]+", r"`\g<0>`", inspect.cleandoc(text or ""))


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "option":
        value = "" if parameter.is_flag else f" {parameter.metavar or _placeholder(parameter)}"
        return ", ".join(parameter.opts + parameter.secondary_opts) + value
    name = parameter.name.upper() + "…" * (parameter.nargs == -1)
    return name if parameter.required else f"[{name}]"


def _placeholder(option: Any) -> str:
    """A few choices are listed. The help explains any longer list."""
    kind = option.type_descriptor.annotation
    if get_origin(kind) is Literal and len(get_args(kind)) <= 3:
        return "|".join(get_args(kind))
    return {Path: "PATH", list[Path]: "PATH", int: "N"}.get(kind, "VALUE")


def _flag_default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    return "" if parameter.default is False else _default(parameter.default)


def _options(described: Sequence[Described]) -> str:
    rows = (
        [f"`{name}`", _default(default), *rest] for name, default, *rest in map(astuple, described)
    )
    return (
        _table(["Option", "Default", "Values", "Meaning"], rows)
        if described
        else "It has no options."
    )


def _fields(meanings: Mapping[str, str]) -> str:
    """Those that are described together share a row."""
    groups = groupby(meanings, meanings.get)
    rows = ([", ".join(f"`{name}`" for name in names), str(text)] for text, names in groups)
    return _table(["Field", "Holds"], rows)


def _plain(value: Any) -> str:
    return json.dumps(value, default=str).replace('"', "")


def _default(value: Any) -> str:
    is_empty = value in (None, "", (), [], {}) or isinstance(value, BaseModel)
    return "" if is_empty else f"`{_plain(value)}`"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *cells))
