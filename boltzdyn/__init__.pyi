from .control.agent import Agent
from .control.controller import Controller
from .core.adaptation import adapt
from .core.alarms import Alarms
from .core.forecast import ChoiceForecast, Forecast, StepForecast
from .core.likelihood import Likelihood
from .core.linearisation import Linearisation
from .core.loading import create, load
from .core.model import Model
from .core.tracker import Tracker
from .data.environments import collect
from .data.noise import CorrelatedNoise
from .data.readers.read import read
from .data.resampling import resample
from .data.schema import Schema
from .data.trajectories import Trajectories
from .errors import BoltzdynError, DivergenceError
from .identification.diagnostics import Finding, Screening, screen
from .identification.recipes import Trial
from .identification.search import Identification, identify
from .registry import DatasetEntry, EvaluatorEntry, ExhibitEntry, ModelEntry, RuleEntry, register
from .studies.results import StudyResults, open_study

__all__ = [
    "Agent",
    "Alarms",
    "BoltzdynError",
    "ChoiceForecast",
    "Controller",
    "CorrelatedNoise",
    "DatasetEntry",
    "DivergenceError",
    "EvaluatorEntry",
    "ExhibitEntry",
    "Finding",
    "Forecast",
    "Identification",
    "Likelihood",
    "Linearisation",
    "Model",
    "ModelEntry",
    "RuleEntry",
    "Schema",
    "Screening",
    "StepForecast",
    "StudyResults",
    "Tracker",
    "Trajectories",
    "Trial",
    "adapt",
    "collect",
    "create",
    "identify",
    "load",
    "open_study",
    "read",
    "register",
    "resample",
    "screen",
]
