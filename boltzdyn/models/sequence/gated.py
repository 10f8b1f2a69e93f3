"""RBMs whose weights are gated (the review's section 3.4.3, and the fRBM paper's section III)."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.data.timeline import Stretch
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy import arrays
from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.temporal.drivers import Driver, Linear
from boltzdyn.energy.temporal.gates import Factored, Tensor
from boltzdyn.energy.temporal.network import HIDDEN, VISIBLE, Network
from boltzdyn.errors import InputError
from boltzdyn.inference.temporal import walk
from boltzdyn.inference.temporal.forecasts import Forecaster
from boltzdyn.inference.temporal.labels import label_scores
from boltzdyn.models.sequence.base import SequenceModel
from boltzdyn.models.sequence.parts import SILENT, Parts
from boltzdyn_kernels.portable import Array


def _factored(
    parts: Parts,
    name: str,
    shape: tuple[int, int],
    factors: int,
    length: float,
    **gaters: Sequence[Dense],
) -> Factored:
    """`length` is roughly that of the columns of the weights that the factors stand for."""
    lower = parts.dense(f"{name}_lower_factors", shape[0], factors, 1.0)
    upper = parts.dense(
        f"{name}_upper_factors", shape[1], factors, length * (shape[1] / factors) ** 0.5
    )
    return Factored(lower, upper, gaters)


class GatedRbm(SequenceModel):
    """Eq. 35 (Memisevic and Hinton 2007): the context x gives the weights W(x) = Σ x_i W_i."""

    def _link(self, parts: Parts) -> Link:
        return Tensor(
            parts.store, parts.context, (parts.view.size, self._options.hidden), parts.length
        )

    def _build(self, parts: Parts) -> Network:
        hidden, linear = self._options.hidden, self._options.autoregressive
        drivers = parts.drivers("context", parts.context, hidden) if linear else []
        return parts.network(parts.rbm(hidden, self._link(parts)), drivers, linear)


class FactoredGatedRbm(GatedRbm):
    """The same with the tensor as a sum of `factors` outer products (Memisevic and Hinton 2010)."""

    def _gaters(self, parts: Parts) -> dict[str, list[Dense]]:
        return {
            "context": [parts.dense("context_factors", parts.context, self._options.factors, 1.0)]
        }

    def _link(self, parts: Parts) -> Link:
        shape = parts.view.size, self._options.hidden
        return _factored(
            parts, "weights", shape, self._options.factors, parts.length, **self._gaters(parts)
        )


class FourWayCrbm(FactoredGatedRbm):
    """A reconstruction: each factor joins state, hidden units, context and label."""

    _reads_labels = True

    def classify(self, data: Trajectories, *, probabilities: bool = False) -> Array:
        """Each trajectory's likeliest label, by the mean over its steps; or all their chances."""

        def scores(forecaster: Forecaster, stretch: Stretch) -> tuple[Array]:
            network, frames = forecaster.network, forecaster.paths(stretch, 1)[:, :, 0]
            seen = stretch.seen
            found = network.backend.zeros(seen.size, stretch.labels.shape[1]) + np.nan
            for chunk in walk.teach(network, stretch, frames, seen, forecaster.draws).chunks(
                network
            ):
                found[chunk.rows] = label_scores(network, chunk)[1]
            return (found.reshape(*seen.shape, -1),)

        if len(self.classes) < 2:
            raise InputError("This ffw-crbm was trained without labels of two classes or more.")
        (pieces,) = self._walk(
            Trajectories(data.states, data.actions, dt=data.dt)
            if isinstance(data, Trajectories)
            else data,
            scores,
        )
        if short := [index for index, piece in enumerate(pieces) if np.isnan(piece).all()]:
            raise InputError(f"Trajectory {short[0]} has no step to classify.")
        logits = np.stack([np.nanmean(piece, axis=0) for piece in pieces])
        return (
            arrays.softmax(logits, 1) if probabilities else np.array(self.classes)[logits.argmax(1)]
        )

    @property
    def classes(self) -> list[object]:
        self._require_fit()
        return self._view.classes

    def _gaters(self, parts: Parts) -> dict[str, list[Dense]]:
        classes = max(len(parts.view.classes), 1)
        return super()._gaters(parts) | {
            "label": [parts.dense("label_factors", classes, self._options.factors, classes**0.5)]
        }

    def _build(self, parts: Parts) -> Network:
        network = super()._build(parts)
        network.label_bias = parts.store.declare(
            "label_bias", Parameter((1, max(len(parts.view.classes), 1)))
        )
        return network


class Fcrbm(SequenceModel):
    """A reconstruction of Taylor and Hinton's: the label's style features gate a CRBM's weights."""

    _reads_labels = True

    def _build(self, parts: Parts) -> Network:
        options, size, classes = self._options, parts.view.size, max(len(parts.view.classes), 1)
        styles = parts.dense("label_styles", classes, options.styles, classes**0.5)

        def gated(name: str, shape: tuple[int, int], length: float) -> Factored:
            gates = parts.dense(f"{name}_style_factors", options.styles, options.factors, 1.0)
            return _factored(parts, name, shape, options.factors, length, label=[styles, gates])

        drivers: list[Driver] = [
            Linear(
                "context", VISIBLE, gated("context_visible", (parts.context, size), 30 * SILENT)
            ),
            Linear(
                "context", HIDDEN, gated("context_hidden", (parts.context, options.hidden), 1.0)
            ),
        ]
        link = gated("weights", (size, options.hidden), parts.length)
        return parts.network(parts.rbm(options.hidden, link), drivers)
