"""Making any of a model's calls cheaply, and getting its result as plain arrays."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from boltzdyn.core.forecast import Forecast, StepForecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import examples
from boltzdyn_kernels.portable import Array

CALLS = (
    *("predict", "simulate", "track", "infer_actions", "log_likelihood", "reconstruct", "fill"),
    *("denoise", "sample", "transform", "classify", "drift", "recall", "energy"),
)
SEEDED = "simulate", "track", "log_likelihood", "fill", "sample", "recall"
COUNT, ROWS, GAP = 3, 5, 6
EFFORT = {"count": COUNT, "samples": COUNT, "rows": ROWS, "steps": 2, "chains": 4}


def parameters(model: Model, call: str) -> list[str]:
    return list(inspect.signature(getattr(model, call)).parameters)


def ask(model: Model, call: str, data: Any, **arguments: Any) -> Any:
    """A call's result on some data. For a tracker, that of a rollout from the last trajectory."""
    method, names = getattr(model, call), parameters(model, call)
    usual: dict[str, Any] = EFFORT | {"label": (getattr(data, "labels", None) or [None])[0]}
    arguments = {name: value for name, value in usual.items() if name in names} | arguments
    if call == "sample" and "data" not in names:
        return method(**arguments)
    if call == "drift":
        return method(np.ones((ROWS, data.states[0].shape[1] + model.options.hidden)), **arguments)
    if call == "track":
        plans = data.actions[-1][None, -ROWS:] if data.actions else np.zeros((1, ROWS, 0))
        return method(data.excerpt([(len(data) - 1, 0, ROWS)]), **arguments).rollout(plans)
    return method(data, **arguments)


def answers(
    model: Model, data: Trajectories, calls: Iterable[str] | None = None, **arguments: Any
) -> dict[str, Array]:
    """The arrays that some calls give, by default all. `fill` is given a gap."""
    found: dict[str, Array] = {}
    for call in model.entry.can if calls is None else calls:
        given = examples.assigned(data, "states", GAP, np.nan) if call == "fill" else data
        found |= flattened(call, ask(model, call, given, **arguments))
    return found


def brief_answers(model: Model, data: Trajectories) -> dict[str, Array]:
    """The parameters, and the calls that show the scaling and calibration as well."""
    can = model.entry.can
    calls = [call for call in ("predict", "transform", "energy", "log_likelihood") if call in can]
    return model.parameters | answers(model, data, calls[:1])


def flattened(call: str, result: Any) -> dict[str, Array]:
    """With trajectories end to end."""
    if isinstance(result, Forecast | StepForecast):
        parts = {"mean": result.mean, "std": result.std, "quantile": result.quantile(0.9)}
        return {f"{call}.{name}": _joined(part) for name, part in parts.items()}
    return {call: _joined(result.values if isinstance(result, Likelihood) else result)}


def _joined(pieces: Any) -> Array:
    if not isinstance(pieces, list):
        return np.asarray(pieces)
    return np.concatenate(pieces, axis=max(pieces[0].ndim - 2, 0))
