"""Guessing which columns of a log are inputs, where the user has not said."""

import re

import numpy as np
from scipy import ndimage

from boltzdyn.data.columns import without_unit
from boltzdyn_kernels.portable import Array

INPUT_WORDS = {
    "u", "input", "action", "command", "cmd", "control", "setpoint", "reference", "duty", "pwm",
    "pump", "valve", "heater", "fan", "throttle", "rudder", "force", "torque", "thrust",
}  # fmt: skip
SENSOR_WORDS = {"temp", "temperature", "pressure", "speed", "flow", "level", "position", "angle"}


def is_input(name: str, values: Array) -> bool:
    """By its name, or because it is held and then jumps, as a sensor's reading does not."""
    words = set(re.findall(r"[a-z]+", without_unit(name).lower()))
    if words & SENSOR_WORDS and not words & {"setpoint", "reference", "command", "cmd"}:
        return False
    if words & INPUT_WORDS:
        return True
    values = values[~np.isnan(values)]
    steps = abs(np.diff(values))
    if not len(steps) or not 0 < np.mean(steps > 0) <= 0.5:
        return False
    lasting = abs(np.diff(smooth := ndimage.median_filter(values, 5)))  # without any spikes
    is_stepped = lasting[lasting > 0.4 * smooth.std()].sum() > 0.7 * lasting.sum()
    return bool(is_stepped or np.median(steps[steps > 0]) > 0.4 * values.std())
