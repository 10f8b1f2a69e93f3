"""What an evaluator is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.shards import Shards
from boltzdyn.data.split import Split
from boltzdyn.evaluation.episodes import Episodes, starts

Result = TypeVar("Result")
TRAJECTORIES_AT_ONCE = 50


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

    @property
    def rendered(self) -> bool:
        """Whether the data is the rendered pendulum."""
        return "lead_in" in self.settings

    def episodes(self, split: str) -> Iterator[Episodes]:
        """A split of any recordings in parts, without those that are too short to be scored."""
        if self.rendered:
            for shard in self.shards(split):
                yield Episodes(shard.trajectories(), shard.warmup, shard.true_states, shard.grey)
            return
        whole = self.splits.get(split) or Split.read(*self.files[split])
        warmup = self.settings["warmup"]
        spans = starts(whole.data, warmup, self.settings["scored_rows"])
        spans = [span for span in spans if len(whole.data.states[span[0]]) > warmup]
        for part in np.array_split(spans, -(-len(spans) // TRAJECTORIES_AT_ONCE)) if spans else ():
            true = whole.true_states and [whole.true_states[i][:stop] for i, _, stop in part]
            yield Episodes(whole.data.excerpt(part.tolist()), warmup, true, self._grey)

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

    def _grey(self, states: np.ndarray) -> np.ndarray:
        """Images come with values up to 1 or up to 255; any others are stretched to fit."""
        scaler = self.model.schema.states.scaler
        black, brightest = min(scaler.low.min(), 0), scaler.high.max()
        white = 1 if brightest <= 1 else max(brightest, 255 * (black == 0))
        return np.asarray((states - black) * (255 / (white - black)))

    def _read(self, paths: Sequence[Path]) -> Shards:
        return Shards.read(paths, self.settings["lead_in"], asdict(self.model.options))
