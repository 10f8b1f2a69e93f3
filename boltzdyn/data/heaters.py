"""A simulated board with two heaters and two temperature sensors, as a Gymnasium environment.

Each heater loses heat to the air and to the other one, by convection and by radiation, and its
sensor follows it with a lag. `collect` and studies know it as `boltzdyn/TwoHeaters-v0`.
"""

from typing import Any

import gymnasium
import numpy as np

from boltzdyn_kernels.portable import Array

KELVIN, STEFAN_BOLTZMANN, EMISSIVITY = 273.15, 5.67e-8, 0.9
HEAT_CAPACITY, TRANSFER = 2.0, 10.0  # J/K, and W/(m² K)
OUTER_AREA, INNER_AREA = 1e-3, 2e-4  # m²
WATTS = np.array([0.01, 0.0075])  # for each per cent
ID = "boltzdyn/TwoHeaters-v0"
SENSOR_LAG, SUBSTEPS = 20.0, 5  # s, and in a step


class TwoHeaters(gymnasium.Env):  # type: ignore[misc]
    """Actions are in per cent, and observations in °C. It gives no reward.

    Attributes:
        ambient: the air's temperature. Changing it is a disturbance that no sensor reads.
        noise: the sensors' standard deviation.
    """

    dt = 10.0

    def __init__(self, ambient: float = 23.0, noise: float = 0.1) -> None:
        self.ambient, self.noise = ambient, noise
        self.action_space = gymnasium.spaces.Box(0.0, 100.0, (2,))
        self.observation_space = gymnasium.spaces.Box(-KELVIN, np.inf, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, Any]:
        super().reset(seed=seed)
        self._heaters, self._sensors = np.full((2, 2), float(self.ambient))
        return self._measured(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Any]:
        power, step = WATTS * np.clip(action, 0, 100), self.dt / SUBSTEPS
        for _ in range(SUBSTEPS):
            own = _flux(self._heaters)
            gained = OUTER_AREA * (_flux(self.ambient) - own) + INNER_AREA * (own[::-1] - own)
            self._sensors += step * (self._heaters - self._sensors) / SENSOR_LAG
            self._heaters += step * (power + gained) / HEAT_CAPACITY
        return self._measured(), 0.0, False, False, {}

    def _measured(self) -> Array:
        return np.asarray(self._sensors + self.np_random.normal(0, self.noise, 2), np.float32)


def _flux(celsius: Any) -> Any:
    """In W/m², up to a constant."""
    return TRANSFER * celsius + EMISSIVITY * STEFAN_BOLTZMANN * (celsius + KELVIN) ** 4
