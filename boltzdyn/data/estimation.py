"""The estimation record: all the data from which a model may be identified."""

import numpy as np

from boltzdyn.data.split import Split


def rejoined(train: Split, validation: Split) -> Split:
    """Both splits as one, in which a recording that was cut in two is whole again."""
    first, second, overlap = train.data, validation.data, validation.overlap

    def join(
        starts: list[np.ndarray] | None, ends: list[np.ndarray] | None
    ) -> list[np.ndarray] | None:
        if not starts or not ends:
            return None
        if overlap is None:
            return [*starts, *ends]
        pairs = zip(starts, ends, strict=True)
        return [np.concatenate([start, end[overlap:]]) for start, end in pairs]

    labels = first.labels
    if overlap is None:
        labels = labels and second.labels and [*labels, *second.labels]
    data = first.replace(
        states=join(first.states, second.states),
        actions=join(first.actions, second.actions),
        times=None if first.dt else join(first.times, second.times),
        labels=labels,
    )
    return Split(data, true_states=join(train.true_states, validation.true_states))
