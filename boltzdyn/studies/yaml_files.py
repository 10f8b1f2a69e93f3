"""YAML as people type it."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from boltzdyn.errors import InputError
from boltzdyn.studies import limits

TAG = "tag:yaml.org,2002:"
# The values of these keys are names, even if they look like a number, a date or `on`.
NAMES = {
    "title", "name", "dataset", "id", "variant", "paths", "states", "actions",
    "sheet", "time", "episode", "labels", "axes",
}  # fmt: skip
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads 1e-4 as a number, 010 as ten and names as text, unlike YAML 1.1.

    It refuses a repeated key, a decimal comma, and a file that its aliases would blow up.
    """

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._values, self._sizes = 0, dict[Any, int]()

    def compose_node(self, parent: Any, index: Any) -> Any:
        before, is_alias = self._values, self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if not is_alias:
            self._values += 1 + len(node.value) // 100 * isinstance(node, yaml.ScalarNode)
            self._sizes[node] = self._values - before
        elif node in self._sizes:
            self._values += self._sizes[node]
        else:
            raise _mistake(node, "this value contains itself")
        limits.check("The file has at least", self._values, limits.YAML_VALUES, "values")
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys: set[str] = set()
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        for (_, before), (key, value) in pairwise([(None, None), *pairs]):
            if not isinstance(key, yaml.ScalarNode):
                raise _mistake(key, "a key must be a name. If this is text, put it in quotes")
            if key.value in keys:
                raise _mistake(key, f"{key.value!r} is given twice")
            keys.add(key.value)
            if node.flow_style and _has_no_colon(key, value):
                _refuse_lone_key(before, key)
            _mark_names(key, value)
        return super().construct_mapping(node, deep)

    def construct_whole_number(self, node: Any) -> Any:
        digits = node.value.replace("_", "")
        if ":" in digits:  # YAML 1.1 takes 1:30 for 90
            return node.value
        return int(digits, 10 if digits.lstrip("+-").isdecimal() else 0)

    def construct_fraction(self, node: Any) -> Any:
        return node.value if ":" in node.value else self.construct_yaml_float(node)


_Loader.add_implicit_resolver(
    f"{TAG}float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)
_Loader.add_implicit_resolver(f"{TAG}int", re.compile(r"^[-+]?0\d+$"), list("-+0"))
_Loader.add_constructor(f"{TAG}int", _Loader.construct_whole_number)
_Loader.add_constructor(f"{TAG}float", _Loader.construct_fraction)
_Loader.add_constructor(f"{TAG}timestamp", _Loader.construct_yaml_str)


def _mark_names(key: Any, value: Any) -> None:
    """Tag what is text as text, and look for decimal commas in the rest."""
    if key.tag != f"{TAG}merge":
        key.tag = f"{TAG}str"
    is_list = isinstance(value, yaml.SequenceNode)
    items = [own for own in (value.value if is_list else [value]) if own.id == "scalar"]
    for before, own in zip([None, *items], items, strict=False):
        if key.value in NAMES or key.value == "missing":
            stays = ("int", "float") * (key.value == "missing") + ("null",) * (not is_list)
            own.tag = own.tag if own.tag.removeprefix(TAG) in stays else f"{TAG}str"
        elif not own.style:
            _refuse_decimal_comma(own, own.value)
            if re.match(r"0\d", own.value):  # [0,5] may be two numbers, but [0,05] is not
                _refuse_decimal_comma(own, _joined(before, own))


def _joined(before: Any, node: Any) -> str:
    """The two as they were typed, if only a comma parts them."""
    is_scalar = isinstance(before, yaml.ScalarNode)
    touch = is_scalar and before.end_mark.index + 1 == node.start_mark.index
    return f"{before.value},{node.value}" if touch else ""


def _refuse_decimal_comma(node: Any, typed: str) -> None:
    if DECIMAL_COMMA.fullmatch(typed):
        meant = f"{typed.replace(',', '.')} for a fraction"
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
            meant = f"{typed.replace(',', '')} for a whole number, {meant}"
        problem = f"{typed} is no number. Write {meant}, or [{typed.replace(',', ', ')}] for two"
        raise _mistake(node, problem)


def _has_no_colon(key: Any, value: Any) -> bool:
    """Of a key in braces. The empty value that it then gets lies at the next comma or brace."""
    between = key.end_mark.buffer[key.end_mark.pointer : value.start_mark.pointer + 1]
    return value.value == "" and value.tag == f"{TAG}null" and between.strip() in (",", "}")


def _refuse_lone_key(before: Any, key: Any) -> None:
    """Within braces, whatever follows a comma is a key."""
    _refuse_decimal_comma(key, _joined(before, key))
    if ":" in key.value:
        raise _mistake(key, f"put a space after the colon: {key.value.replace(':', ': ', 1)}")
    first = before.value if isinstance(before, yaml.ScalarNode) else "…"
    raise _mistake(
        key,
        f"{key.value!r} has no value. Put several values in brackets, as in "
        f"[{first}, {key.value}], and text that has a comma in quotes",
    )


def _mistake(node: Any, problem: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1}: {problem}.")


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(limits.YAML_BYTES + 1)
        limits.check("The file has at least", len(content), limits.YAML_BYTES, "bytes")
        return yaml.load(content, _Loader)
    except OSError as error:
        raise InputError(f"Cannot read the study {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except RecursionError:
        raise InputError(f"{path.name} is nested too deeply to be a study.") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not valid YAML: {error.reason}. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        place = f"line {error.problem_mark.line + 1}, column {error.problem_mark.column + 1}"
        raise InputError(f"{path} is not valid YAML: {place}: {cause}.") from error
    except (ValueError, LookupError) as error:  # from tags and digits
        raise InputError(f"{path} is not valid YAML: {error}") from error
