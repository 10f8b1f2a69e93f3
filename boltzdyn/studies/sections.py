"""A checked part of a YAML file, whose every mistake gets a plain message."""

import re
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from boltzdyn.errors import InputError, unknown

Item = TypeVar("Item")
Several = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]

MOST_MISTAKES = 20  # in one message
PAPER_SYMBOLS = {"t_n": "history", "g": "gain"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if (meant := PAPER_SYMBOLS.get(str(key).lower())) in cls.model_fields:
                raise InputError(f"Unknown key {key!r}. Did you mean {meant!r}?")
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return given

    @field_validator("*", mode="before")
    @classmethod
    def _take_whole_numbers(cls, given: Any) -> Any:
        """So that a count may be written as 1e3."""

        def whole(value: Any) -> Any:
            return int(value) if isinstance(value, float) and value.is_integer() else value

        return [*map(whole, given)] if isinstance(given, list) else whole(given)


AnySection = TypeVar("AnySection", bound=Section)


def validate(kind: type[AnySection], content: object, source: str) -> AnySection:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        lines = [f"{source}: {_describe(problem)}" for problem in error.errors()[:MOST_MISTAKES]]
        raise InputError("\n".join(lines)) from None


def _describe(problem: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    context, value = problem.get("ctx", {}), problem["input"]
    if "error" in context:
        text = str(context["error"])
    elif place == "device" and str(value).lower() == "gpu":  # to which the nearest is cpu
        text = "A GPU is called cuda."
    elif problem["type"] == "literal_error":
        text = str(unknown("value", value, re.findall(r"'(.*?)'", context["expected"])))
    elif "ge" in context or "le" in context:
        text = (
            f"Cannot be {value}. The nearest valid value is {context.get('ge', context.get('le'))}."
        )
    elif problem["type"] == "string_pattern_mismatch":
        text = f"Rename {value!r}: use letters, digits, '.' and '-'."
    elif problem["type"] == "missing":
        text = "This key is required."
    else:
        text = f"{problem['msg']}, not {brief(value)}."
    return f"{place}: {text}" if place else text
