"""Arithmetic on small float64 arrays, recorded as a list of ONNX operators.

A model's step is written with these as it would be with NumPy. Nothing here needs `onnx`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boltzdyn_kernels.portable import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Value:
    """An array in a graph. Other operands may be values, arrays or numbers."""

    graph: "Graph"
    name: str
    shape: Shape

    __array_ufunc__ = None  # so that `array @ value` comes here

    def __add__(self, other: Any) -> "Value":
        return self.graph.apply("Add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.apply("Sub", self, other)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.apply("Sub", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.apply("Mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "Value":
        return self.graph.apply("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Value":
        return self.graph.apply("Div", other, self)

    def __lt__(self, other: Any) -> "Value":
        return self.graph.apply("Less", self, other)

    def __matmul__(self, other: Any) -> "Value":
        return self.graph.product(self, other)

    def __rmatmul__(self, other: Any) -> "Value":
        return self.graph.product(other, self)

    def __getitem__(self, index: Any) -> "Value":
        """By any NumPy index that is known when the graph is made."""
        places = np.arange(math.prod(self.shape)).reshape(self.shape)[index]
        flat = self if len(self.shape) == 1 else self.reshape(-1)
        return self.graph.add("Gather", [flat, np.asarray(places, np.int64)], np.shape(places))

    def reshape(self, *shape: int) -> "Value":
        shape = np.empty(self.shape).reshape(shape).shape
        return self.graph.add("Reshape", [self, np.array(shape, np.int64)], shape, allowzero=1)

    @property
    def transposed(self) -> "Value":
        """With its last two axes swapped."""
        *rest, rows, columns = range(len(self.shape))
        order = [*rest, columns, rows]
        return self.graph.add("Transpose", [self], tuple(self.shape[i] for i in order), perm=order)

    def reduce(self, operator: str, *axes: int) -> "Value":
        """Such as `ReduceSum`. The axes stay, with the length 1."""
        shape = np.empty(self.shape, bool).any(axis=axes, keepdims=True).shape
        return self.graph.add(operator, [self, np.array(axes, np.int64)], shape)

    def clip(self, low: Any, high: Any) -> "Value":
        return self.graph.apply("Min", self.graph.apply("Max", self, low), high)


@dataclass
class Graph:
    """All that lasts between steps is carried in one vector, `state`, which starts as zeros.

    Attributes:
        calls: how many steps came before this one.
    """

    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.size, self._next = 0, dict[Value, Value]()
        self.calls = self._stored((1,))
        self._next[self.calls] = self.calls + 1
        self._is_first = self.calls < 0.5

    def carried(self, first: Array) -> Value:
        """What the last step left in this place, or else `first`. Give it its next with `keep`."""
        value = self.value(first)
        if first.size:
            value = self.where(self._is_first, value, self._stored(first.shape))
        self._next[value] = value
        return value

    def keep(self, carried: Value, following: Value) -> None:
        assert following.shape == carried.shape
        self._next[carried] = following

    def next_state(self) -> Value:
        return self.join([own.reshape(-1) for own in self._next.values()])

    def value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        is_index = isinstance(given, np.ndarray) and array.dtype == np.int64
        self.constants[name := f"c{len(self.constants)}"] = (
            array if is_index else array.astype(float)
        )
        return Value(self, name, array.shape)

    def add(self, operator: str, inputs: Sequence[Any], shape: Shape, **attributes: Any) -> Value:
        """A node, and its first result."""
        names, name = [self.value(own).name for own in inputs], f"v{len(self.nodes)}"
        outputs = [name, f"{name}_places"] if operator == "TopK" else [name]
        self.nodes.append(Node(operator, names, outputs, attributes))
        return Value(self, name, shape)

    def apply(self, operator: str, *inputs: Any) -> Value:
        """An operator that acts on each element, such as `Tanh` or `Max`."""
        values = [self.value(own) for own in inputs]
        return self.add(operator, values, np.broadcast_shapes(*(own.shape for own in values)))

    def where(self, condition: Value, chosen: Any, otherwise: Any) -> Value:
        return self.apply("Where", condition, chosen, otherwise)

    def product(self, left: Any, right: Any) -> Value:
        shape = np.matmul(np.zeros(left.shape), np.zeros(right.shape)).shape
        if not math.prod(left.shape) * math.prod(right.shape):
            return self.value(np.zeros(shape))
        return self.add("MatMul", [left, right], shape)

    def join(self, parts: Sequence[Any], axis: int = -1) -> Value:
        shape = np.concatenate([np.zeros(own.shape) for own in parts], axis).shape
        if not (filled := [own for own in parts if math.prod(own.shape)]):
            return self.value(np.zeros(shape))
        return self.add("Concat", filled, shape, axis=axis)

    def _stored(self, shape: Shape) -> Value:
        first, self.size = self.size, self.size + math.prod(shape)
        places = np.arange(first, self.size, dtype=np.int64).reshape(shape)
        return self.add("Gather", [Value(self, "state", ()), places], shape)
