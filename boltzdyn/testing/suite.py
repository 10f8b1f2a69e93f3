"""Which checks a model must pass, and running them."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from boltzdyn.errors import TrainingWarning
from boltzdyn.testing import columns, declarations, fitting, forecasts, interface, tracking
from boltzdyn.testing.subject import Subject

Check = Callable[[Subject], None]


def checks_for(
    name: str, options: Mapping[str, Any] | None = None, training: Mapping[str, Any] | None = None
) -> dict[str, Callable[[], None]]:
    """The checks of a registered model, by name. They share the models that they fit.

    Args:
        name: the model's name.
        options: options for `create`. Sizes that are not given are tiny.
        training: options for `fit`, such as the `rule`. By default training is very short.

    Returns:
        Functions without arguments, which raise `AssertionError` if the model does not conform.

    Example:
        >>> from boltzdyn.testing import checks_for
        >>> for check in checks_for("hopfield").values():
        ...     check()
    """
    subject = Subject(name, options or {}, training or {})
    groups = interface, fitting, columns, declarations, forecasts, tracking
    checks: list[Check] = [check for group in groups for check in group.checks(subject)]
    return {check.__name__: partial(_run, check, subject) for check in checks}


def check_model(
    name: str, options: Mapping[str, Any] | None = None, training: Mapping[str, Any] | None = None
) -> None:
    """Run all of `checks_for`.

    Args:
        name, options, training: as for `checks_for`.

    Raises:
        AssertionError: with a list of the checks that failed.

    Example:
        >>> from boltzdyn.testing import check_model
        >>> check_model("hopfield")
    """
    failures: dict[str, Exception] = {}
    for title, check in checks_for(name, options, training).items():
        try:
            check()
        except Exception as error:
            failures[title] = error
    if failures:
        lines = [f"{title}: {type(error).__name__}: {error}" for title, error in failures.items()]
        causes = ExceptionGroup("The failed checks", list(failures.values()))
        raise AssertionError("\n".join([f"{name} does not conform.", *lines])) from causes


def _run(check: Check, subject: Subject) -> None:
    # A model that has hardly been trained gives cause for many of these.
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        check(subject)
