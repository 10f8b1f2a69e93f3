from .core.adaptation import adapt
from .core.forecast import Forecast, StepForecast
from .core.likelihood import Likelihood
from .core.loading import create, load
from .core.model import Model
from .core.tracker import Tracker
from .data.readers.read import read
from .data.schema import Schema
from .data.trajectories import Trajectories
from .errors import BoltzdynError, DivergenceError

__all__ = [
    "BoltzdynError",
    "DivergenceError",
    "Forecast",
    "Likelihood",
    "Model",
    "Schema",
    "StepForecast",
    "Tracker",
    "Trajectories",
    "adapt",
    "create",
    "load",
    "read",
]
