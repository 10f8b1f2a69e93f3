"""Errors whose message is meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class BoltzdynError(Exception):
    """Something that the user can mend; the message says how."""


class InputError(BoltzdynError, ValueError):
    """An option, an array or a file is not what it has to be."""


class CheckpointError(InputError):
    """A checkpoint is damaged, or belongs to another run."""


class UnsupportedCallError(BoltzdynError, AttributeError):
    """A model was asked what only other models can answer."""


class ReadingWarning(UserWarning):
    """A file was read, but on a decision that its owner should check."""


class PluginWarning(UserWarning):
    """A plugin could not be loaded, so its names are unknown."""


class TrainingWarning(UserWarning):
    """Training or an estimate ran to its end, but its result is in doubt."""


class ExtrapolationWarning(TrainingWarning):
    """A forecast was asked for, or has gone, far from anything in the training data."""


class DivergenceError(BoltzdynError, ArithmeticError):
    """Training blew up. The model keeps the weights of the last good epoch."""

    def __init__(self, epoch: int, parameter: str, advice: str) -> None:
        super().__init__(epoch, parameter, advice)
        self.epoch, self.parameter, self.advice = epoch, parameter, advice

    def __str__(self) -> str:
        return f"Training diverged in epoch {self.epoch}: {self.parameter} blew up. {self.advice}"


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest that is."""
    choices = sorted(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.4)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
