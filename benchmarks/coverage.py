"""How often plain 90 % intervals hold the next state: `python -m benchmarks.coverage [MODEL…]`.

Each model is fitted with its defaults and without validation data, and scored on the test split.
"""

import sys
import warnings

import boltzdyn as bd
from benchmarks.data import public
from boltzdyn.errors import TrainingWarning
from boltzdyn.evaluation.free_runs import coverage

RECORDINGS = "tanks", "silverbox", "actuator", "ball-and-beam", "drive", "gas-furnace", "motion"
MODELS = "arx", "ridge", "narx", "crbm", "rnn-rbm", "frbm"


def percentages(name: str, recording: str) -> str:
    """With adaptation, which is the default, and then without."""
    training, _, test = (split.data for split in public(recording))
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        model = bd.create(name, threads=1).fit(training, progress=False)
        forecasts = [model.predict(test, adaptive=adaptive) for adaptive in (True, False)]
    return "{:.0f} ({:.0f})".format(*(100 * coverage(f, test.states).mean() for f in forecasts))


if __name__ == "__main__":
    print("| Model |", " | ".join(RECORDINGS), "|")
    for name in sys.argv[1:] or MODELS:
        print(
            f"| `{name}` |", " | ".join(percentages(name, r) for r in RECORDINGS), "|", flush=True
        )
