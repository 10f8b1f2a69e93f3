"""Between users' labels and the columns of a label layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boltzdyn.errors import InputError, unknown
from boltzdyn_kernels.portable import Array


def as_labels(given: Any, count: int, of: str) -> list[Any]:
    """Plain numbers or texts, one for each of `count` things."""
    array = np.asarray(given, dtype=object)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"labels has the shape {array.shape}; give one for each of {count} {of}.")
    labels = [label.item() if isinstance(label, np.generic) else label for label in array.flat]
    for index, label in enumerate(labels):
        if not isinstance(label, str | int | float) or label != label:
            raise InputError(f"labels[{index}] is {label!r}; it must be a number or a text.")
    return labels


def find_classes(labels: Sequence[Any]) -> list[Any]:
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def as_class(label: Any, classes: Sequence[Any]) -> Any:
    """The class that a label means: itself, or the same number with or without leading zeros."""
    if label in classes or not str(label).isdecimal():
        return label
    alike = [own for own in classes if str(own).isdecimal() and int(own) == int(label)]
    return alike[0] if len(alike) == 1 else label


def one_hot(labels: Sequence[Any], classes: Sequence[Any]) -> Array:
    places = {label: place for place, label in enumerate(classes)}
    for label in set(labels) - places.keys():
        if (meant := as_class(label, classes)) not in places:
            raise unknown("label", label, map(str, classes))
        places[label] = places[meant]
    return np.eye(len(classes))[[places[label] for label in labels]]
