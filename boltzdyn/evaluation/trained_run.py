"""What an evaluator is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from boltzdyn.core.model import Model
from boltzdyn.data.shards import Shards
from boltzdyn.data.split import Split

Result = TypeVar("Result")


@dataclass
class TrainedRun:
    """A trained model, and the data on which it is scored.

    Attributes:
        files: of each split; of `train` only if an evaluator's entry asks for it.
        settings: those of the study that the evaluators' entries name.
    """

    model: Model
    files: Mapping[str, Sequence[Path]]
    settings: Mapping[str, Any]
    _results: dict[object, object] = field(default_factory=dict, init=False)

    @property
    def scored(self) -> list[str]:
        """The names of the splits to score. Exhibits show the last."""
        return [name for name in ("validation", "test") if name in self.files]

    @cached_property
    def splits(self) -> dict[str, Split]:
        """Those splits, of any data set but the rendered pendulum."""
        return {name: Split.read(*self.files[name]) for name in self.scored}

    def shards(self, split: str) -> Iterator[Shards]:
        """A split of the rendered pendulum, a file at a time."""
        return (self._read([path]) for path in self.files[split])

    def whole(self, split: str) -> Shards:
        """The same, all at once."""
        return self._read(self.files[split])

    def shared(self, function: Callable[["TrainedRun", str], Result], split: str) -> Result:
        """A pass over a split that several evaluators need, made once."""
        if (function, split) not in self._results:
            self._results[function, split] = function(self, split)
        return cast(Result, self._results[function, split])

    def _read(self, paths: Sequence[Path]) -> Shards:
        return Shards.read(paths, self.settings["lead_in"], asdict(self.model.options))
