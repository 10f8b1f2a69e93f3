"""Generated systems, each of which calls for the mechanism of one sequence model."""

import numpy as np
from scipy.signal import lfilter

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split, in_turn
from boltzdyn.data.trajectories import Trajectories

GROUPS, BITS, PATTERNS, FLIPS = 4, 8, 4, 0.1
DEAD_ROWS, RESPONSE_ROWS, OUTPUT_NOISE = 10, 12, 0.1


def independent_groups(files: Files) -> list[Split]:
    """Groups of bits, each of which goes round patterns of its own, at its own uneven pace."""
    random, rows = np.random.Generator(np.random.Philox(0)), 1000
    patterns = random.random((GROUPS, PATTERNS, BITS)) < 0.5
    phases = (random.random((rows, GROUPS)) < 0.7).cumsum(axis=0) % PATTERNS
    bits = patterns[np.arange(GROUPS), phases].reshape(rows, -1)
    return in_turn(Trajectories([1.0 * (bits ^ (random.random(bits.shape) < FLIPS))]))


def dead_time(files: Files) -> list[Split]:
    """A saturating sensor far down a pipe. It tells nothing of the inputs that are on their way."""
    random = np.random.Generator(np.random.Philox(0))
    inputs = random.normal(size=1000).repeat(2)
    response = np.r_[np.zeros(DEAD_ROWS), np.hanning(RESPONSE_ROWS)] / 2
    outputs = np.tanh(lfilter(response, 1, inputs)) + random.normal(0, OUTPUT_NOISE, len(inputs))
    return in_turn(Trajectories([outputs], [inputs]))
