"""YAML as people type it."""

import re
from pathlib import Path
from typing import Any

import yaml

from boltzdyn.errors import InputError

TEXT = "tag:yaml.org,2002:str"
# The values of these keys are names, even if they look like a number, a date or `on`.
NAMES = {
    "title", "name", "dataset", "id", "paths", "states", "actions", "sheet", "time", "episode",
}  # fmt: skip


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads 1e-4 as a number and names as text, unlike YAML 1.1, and refuses a repeated key."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, value) in enumerate(node.value):
            if key.value in keys[:index]:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
            names = value.value if isinstance(value, yaml.SequenceNode) else [value]
            for own in (key, *(names if str(key.value) in NAMES else ())):
                if isinstance(own, yaml.ScalarNode) and not own.tag.endswith((":null", ":merge")):
                    own.tag = TEXT
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(f"Cannot read the study {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
