"""RBMs whose weights are gated (the review's section 3.4.3, and the fRBM paper's section III)."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.core.model import capability
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy import arrays
from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.parameters import Parameter
from boltzdyn.errors import InputError
from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.builder import SILENT, Builder
from boltzdyn.models.sequence.drivers import Driver, LinearDriver
from boltzdyn.models.sequence.forecasts import Forecaster
from boltzdyn.models.sequence.gates import Factored, Tensor
from boltzdyn.models.sequence.labels import label_scores
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, TemporalRbm
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.portable import Array


def _factored(
    builder: Builder,
    name: str,
    shape: tuple[int, int],
    factors: int,
    length: float,
    **gaters: Sequence[Dense],
) -> Factored:
    """`length` is roughly that of the columns of the weights that the factors stand for."""
    lower = builder.dense(f"{name}_lower_factors", shape[0], factors, 1.0)
    upper = builder.dense(
        f"{name}_upper_factors", shape[1], factors, length * (shape[1] / factors) ** 0.5
    )
    return Factored(lower, upper, gaters)


class GatedRbm(SequenceModel):
    """Eq. 35 (Memisevic and Hinton 2007): the context x gives the weights W(x) = Σ x_i W_i."""

    def _link(self, builder: Builder) -> Link:
        return Tensor(
            builder.store,
            builder.context,
            (builder.schema.size, self.options.hidden),
            builder.length,
        )

    def _build(self, builder: Builder) -> TemporalRbm:
        hidden, linear = self.options.hidden, self.options.autoregressive
        drivers = builder.drivers("context", builder.context, hidden) if linear else []
        return builder.network(builder.rbm(hidden, self._link(builder)), drivers, linear)


class FactoredGatedRbm(GatedRbm):
    """The same with the tensor as a sum of `factors` outer products (Memisevic and Hinton 2010)."""

    def _gaters(self, builder: Builder) -> dict[str, list[Dense]]:
        return {
            "context": [
                builder.dense("context_factors", builder.context, self.options.factors, 1.0)
            ]
        }

    def _link(self, builder: Builder) -> Link:
        shape = builder.schema.size, self.options.hidden
        return _factored(
            builder,
            "weights",
            shape,
            self.options.factors,
            builder.length,
            **self._gaters(builder),
        )


class FourWayCrbm(FactoredGatedRbm):
    """A reconstruction: each factor joins state, hidden units, context and label."""

    @capability
    def classify(self, data: Trajectories, *, probabilities: bool = False) -> Array:
        """Find each trajectory's likeliest label, by the mean over its steps.

        Args:
            data: the trajectories, which need no labels.
            probabilities: whether to give those of all `classes`.

        Returns:
            A label for each trajectory, or a row of probabilities.

        Example:
            >>> series = np.random.default_rng(0).normal(size=(2, 60, 1))
            >>> data = bd.Trajectories(series, labels=["walk", "run"])
            >>> bd.create("ffw-crbm").fit(data, "prediction-error", updates=2).classify(data).shape
            (2,)
        """

        def scores(forecaster: Forecaster, segments: Segments) -> tuple[Array]:
            network, frames = forecaster.network, forecaster.paths(segments, 1)[:, :, 0]
            seen = segments.seen
            found = network.backend.zeros(seen.size, segments.labels.shape[1]) + np.nan
            for chunk in unroll.teacher_force(
                network, segments, frames, seen, forecaster.draws
            ).chunks(network):
                found[chunk.rows] = label_scores(network, chunk)[1]
            return (found.reshape(*seen.shape, -1),)

        if len(self.classes) < 2:
            raise InputError("This ffw-crbm was trained without labels of two classes or more.")
        unlabelled = self._forecastable(data).data.replace(labels=None)
        with self._computing() as backend:
            (pieces,) = self._along(backend, unlabelled, scores)
        if short := [index for index, piece in enumerate(pieces) if np.isnan(piece).all()]:
            raise InputError(f"Trajectory {short[0]} has no step to classify.")
        logits = np.stack([np.nanmean(piece, axis=0) for piece in pieces])
        return (
            arrays.softmax(logits, 1) if probabilities else np.array(self.classes)[logits.argmax(1)]
        )

    def _gaters(self, builder: Builder) -> dict[str, list[Dense]]:
        classes = max(len(builder.schema.classes), 1)
        return super()._gaters(builder) | {
            "label": [builder.dense("label_factors", classes, self.options.factors, classes**0.5)]
        }

    def _build(self, builder: Builder) -> TemporalRbm:
        network = super()._build(builder)
        network.label_bias = builder.store.declare(
            "label_bias", Parameter((1, max(len(builder.schema.classes), 1)))
        )
        return network


class Fcrbm(SequenceModel):
    """A reconstruction of Taylor and Hinton's: the label's style features gate a CRBM's weights."""

    @capability
    def classify(self, data: Trajectories, *, probabilities: bool = False) -> Array:
        """Find the label whose one-step forecasts make each trajectory likeliest.

        Args:
            data: the trajectories, which need no labels.
            probabilities: whether to give those of all `classes`.

        Returns:
            A label for each trajectory, or a row of probabilities.

        Example:
            >>> series = np.random.default_rng(0).normal(size=(2, 60, 1))
            >>> data = bd.Trajectories(series, labels=["walk", "run"])
            >>> bd.create("fcrbm").fit(data, "prediction-error", updates=2).classify(data).shape
            (2,)
        """
        if len(self.classes) < 2:
            raise InputError("This fcrbm was trained without labels of two classes or more.")
        data = self._accept(data, "data")
        labelled = (data.replace(labels=[label] * len(data)) for label in self.classes)
        found = [self.log_likelihood(own, method="forecast").values for own in labelled]
        if short := [index for index, piece in enumerate(found[0]) if np.isnan(piece).all()]:
            raise InputError(f"Trajectory {short[0]} has no step to classify.")
        logits = np.array([[np.nansum(piece) for piece in pieces] for pieces in found]).T
        return (
            arrays.softmax(logits, 1) if probabilities else np.array(self.classes)[logits.argmax(1)]
        )

    def _build(self, builder: Builder) -> TemporalRbm:
        options, size, classes = (
            self.options,
            builder.schema.size,
            max(len(builder.schema.classes), 1),
        )
        styles = builder.dense("label_styles", classes, options.styles, classes**0.5)

        def gated(name: str, shape: tuple[int, int], length: float) -> Factored:
            gates = builder.dense(f"{name}_style_factors", options.styles, options.factors, 1.0)
            return _factored(builder, name, shape, options.factors, length, label=[styles, gates])

        drivers: list[Driver] = [
            LinearDriver(
                "context", VISIBLE, gated("context_visible", (builder.context, size), 30 * SILENT)
            ),
            LinearDriver(
                "context", HIDDEN, gated("context_hidden", (builder.context, options.hidden), 1.0)
            ),
        ]
        link = gated("weights", (size, options.hidden), builder.length)
        return builder.network(builder.rbm(options.hidden, link), drivers)
