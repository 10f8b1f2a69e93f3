"""What the fRBM paper reports: Tables I and II of Padiolleau et al. (2020), by (t_N, g)."""

from collections.abc import Mapping
from typing import Any

HISTORIES, GAINS = (1, 3, 5), (1, 5, 10)
RULES = {"smccd": "SMcCD", "cd": "CD", "acd": "aCD", "ccd": "cCD"}
REGRESSIONS, STILL = ("ridge", "arx"), ("last-frame", "persistence")
BASELINES = *REGRESSIONS, *STILL, "mean"  # which we set beside its tables

STATE_SSE = {
    (1, 1): 637.80, (1, 5): 635.33, (1, 10): 599.51,
    (3, 1): 434.84, (3, 5): 476.12, (3, 10): 417.89,
    (5, 1): 368.34, (5, 5): 390.95, (5, 10): 354.88,
}  # fmt: skip
ACTION_SSE = {
    (1, 1): 1.08, (1, 5): 0.87, (1, 10): 0.91,
    (3, 1): 0.87, (3, 5): 0.45, (3, 10): 0.55,
    (5, 1): 0.91, (5, 5): 0.34, (5, 10): 0.46,
}  # fmt: skip
TABLES = {"state_sse": STATE_SSE, "action_sse": ACTION_SSE}
BEST, PLAINEST = (5, 5), (1, 1)

# The pendulum to which those numbers belong.
DATA = {"size": 35, "arrow": 1.0, "train": 300, "steps": 50, "leave_out": None}
TIME_STEP = 0.05  # seconds


def is_its_data(dataset: Mapping[str, Any], but: str = "") -> bool:
    """Whether a study's data set is the paper's, `but` for one of its keys."""
    is_same = (dataset.get(key, value) == value for key, value in DATA.items() if key != but)
    return dataset["source"] == "pendulum" and all(is_same)
