"""One side of a comparison, in a process of its own so that no thread pool disturbs another.

`python -m benchmarks.worker MODULE:FUNCTION JSON` runs a function of `benchmarks.sides`. It answers
each line of input with the seconds of one turn, and ends with the function's result as JSON.
"""

import inspect
import json
import os
import sys
import warnings
from importlib import import_module

from benchmarks.harness import Turn
from boltzdyn.errors import TrainingWarning


def main() -> None:
    # What a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore", TrainingWarning)  # a few epochs leave any model undertrained

    def serve(turn: Turn) -> None:
        for _ in sys.stdin:
            print(turn(), file=answers, flush=True)

    module, name = sys.argv[1].split(":")
    function = getattr(import_module(f"benchmarks.sides.{module}"), name)
    arguments = json.loads(sys.argv[2])
    if "serve" in inspect.signature(function).parameters:
        arguments["serve"] = serve
    print(json.dumps(function(**arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
