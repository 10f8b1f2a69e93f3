"""The numbers, sentences and pictures of a report."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn.cli.description import members
from boltzdyn.cli.job import Application
from boltzdyn.cli.output import printable
from boltzdyn.core.linearisation import Linearisation
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError, InputError, TrainingWarning
from boltzdyn.figures import examination as figures
from boltzdyn.figures.examination import ARX, DOWN, MODEL, UP
from boltzdyn.figures.series import TimeAxis, time_label, with_unit
from boltzdyn.identification import analysis, residuals
from boltzdyn.identification.comparison import RUN_STEPS, Comparison, Seen
from boltzdyn.identification.diagnostics import screen
from boltzdyn_kernels.portable import Array

MOST_DRAWN, MOST_FILES, MOST_FINDINGS = 4, 3, 30  # states or actions in a picture; in a list
POOR_COVERAGE, CLEARLY_BETTER, NOTABLE_CORRELATION = 0.7, 0.9, 0.2
SETTLING_ROWS, FREQUENCIES = 100, 300

NOT_HELD_OUT = (
    "The model was fitted on these very rows, so no row is held out and its errors are flattering. "
    "Make the report on another recording to judge it."
)
MODEL_ROWS = {
    Seen.ALL: "The model was fitted on all these rows.",
    Seen.FRONT: "The model was fitted on the first three quarters of these recordings.",
    Seen.PARTLY: "The model was fitted on these rows, but with other values in some columns.",
    Seen.UNKNOWN: (
        "The model was fitted on other data: its training rows had other means and deviations. "
        "These rows are held out, unless they were a part of that data or an edited copy of it, "
        "which the model's file cannot tell."
    ),
}


class Report:
    """`training` holds the files for the ARX to learn from, if the user gave any.

    Attributes:
        facts: what the page shows, as plain values.
        pictures: as SVG.
    """

    def __init__(self, job: Application, training: Application | None) -> None:
        self.model, self.schema, table = job.model, job.model.schema, job.table
        if self.schema.is_image or self.schema.is_binary:
            raise InputError("A report is of measured signals, not images or bits. Use evaluate.")
        screening, cut = screen(table.data), table.data.widths[0]
        self.data = screening.data.replace(names=None, units=table.data.units)
        self.warnings = [table.describe(own) for own in screening.findings[:MOST_FINDINGS]]
        if (more := len(screening.findings) - MOST_FINDINGS) > 0:
            self.warnings.append(f"`boltzdyn inspect` lists {more} more findings.")
        names = table.data.names or ()
        labels = [*map(printable, map(with_unit, names, table.data.units or [None] * len(names)))]
        self.states, self.actions = labels[:cut], labels[cut:]
        has_time = self.data.dt or self.data.times or self.schema.dt
        self.unit = (
            printable(self.data.time_unit or self.schema.time_unit or "") if has_time else "steps"
        )
        self.pictures: dict[str, str] = {}
        self.facts: dict[str, Any] = {
            "model": self.model.name,
            "settings": asdict(self.model.options) | self.model.training,
            "members": len(members(self.model)),
            "files": _listed(job),
            "rows": len(table),
            "dt": self.schema.dt,
            "time_unit": self.unit,
            "linear": None,
        }

        linear = None
        try:
            linear = self.model.linearise()
        except BoltzdynError as error:
            self.facts["no_linear_model"] = str(error)
        self.modes = analysis.dominant_modes(linear, self.schema) if linear else []
        # The steps in which the error of a free run grows by e, if it does within one.
        growth = -self.modes[0].time_constant / linear.dt if linear and self.modes else 0
        self.escape = int(np.ceil(growth)) if 0 < growth < RUN_STEPS else 0
        comparison = self._compared(job, training, linear)
        self._add_scores(comparison)
        self._draw_fit(comparison)
        if linear:
            self._add_linear(linear, comparison.arx.model.linearise() if comparison.arx else None)
        self._add_residual_tests(comparison)

    def _compared(
        self, job: Application, training: Application | None, linear: Linearisation | None
    ) -> Comparison:
        seen = Seen.by(self.model, job.data, self.data)
        said, learned = MODEL_ROWS[seen], self.data if seen is Seen.ALL else None
        rows = "all these rows too" if learned else "the first three quarters of these recordings"
        if training:
            learned = screen(training.data).data
            rows = f"all rows of {_listed(training)}"
            if seen is Seen.UNKNOWN and Seen.by(self.model, training.data, learned) is Seen.ALL:
                said = f"The model was fitted on {rows}, and on nothing else."
            if {*map(Path.resolve, training.table.files)} & {*map(Path.resolve, job.table.files)}:
                self.warnings.append("A file is also given as --training, so it is not held out.")
        if seen in (Seen.ALL, Seen.PARTLY):
            self.warnings.append(NOT_HELD_OUT)
        delay = getattr(self.model.options, "input_delay", 1)
        if linear and linear.B.size:  # a model may hold more dead time than its option says
            delay = max(delay, int(analysis.dead_steps(linear).min()) + (not linear.D.any()))
        found = Comparison.of(self.model, self.data, learned, delay, self.escape or RUN_STEPS)
        baseline = "No ARX model can be fitted to these recordings, so there is no comparison."
        if found.arx:
            options = found.arx.model.options
            baseline = (
                f"The ARX model, with a history of {options.history} and an input delay of "
                f"{options.input_delay}, was fitted for this report on {rows}."
            )
            if found.held and seen is Seen.UNKNOWN:
                baseline += " With --training, it learns from the same files as the model instead."
        self.facts |= {"model_fitted_on": said, "arx_fitted_on": baseline, "warmup": found.warmup}
        return found

    def _add_scores(self, comparison: Comparison) -> None:
        titles = {False: "All rows"}
        if comparison.held:
            titles = {True: "The last quarter, which ARX has not learned", False: "All rows"}
        sides = {self.model.name: comparison.own, "ARX baseline": comparison.arx}
        tables = []
        for only_held, title in titles.items():
            truth = comparison.truth(only_held)
            scores = {name: own.scores(truth) for name, own in sides.items() if own}
            rows = [
                {"state": state, "model": name, **{n: float(v[index]) for n, v in own.items()}}
                for index, state in enumerate(self.states)
                for name, own in scores.items()
            ]
            tables.append({"rows": title, "scores": rows})
            if only_held == next(iter(titles)) and comparison.arx and not self.escape:
                ours, theirs = (1 - own["fit"] for own in scores.values())
                for index in np.flatnonzero(theirs < CLEARLY_BETTER * ours - analysis.NEGLIGIBLE):
                    self.warnings.append(f"ARX has better free runs of {self.states[index]!r}.")
        self.facts["fit"], own = tables, scores[self.model.name]
        if np.isnan(own["free_run_rmse"]).all():
            raise InputError(
                "The files have no state after the warm-up to compare a forecast with."
            )
        for state, fit, share in zip(
            self.states, own["fit"], own["free_run_coverage_90"], strict=True
        ):
            if fit < 0 and not self.escape:
                self.warnings.append(f"The free run of {state!r} is worse than a constant.")
            if share < POOR_COVERAGE:
                self.warnings.append(f"The 90 % interval holds only {share:.0%} of {state!r}.")

    def _draw_fit(self, comparison: Comparison) -> None:
        data, own, learned = self.data, comparison.own.run, None
        axis = TimeAxis([*map(len, data.states)], data)
        runs = {MODEL: own.mean} | ({ARX: comparison.arx.run.mean} if comparison.arx else {})
        band = own.quantile(0.05), own.quantile(0.95)
        states = [
            (
                label,
                axis.joined(data.states, index),
                {name: axis.joined(run, index) for name, run in runs.items()},
                [axis.joined(side, index) for side in band],
            )
            for index, label in enumerate(self.states[:MOST_DRAWN])
        ]
        actions = [
            (label, axis.joined(data.actions or [], index))
            for index, label in enumerate(self.actions[:MOST_DRAWN])
        ]
        if comparison.held:
            pairs = zip(data.states, comparison.held, strict=True)
            learned = (
                axis.joined([np.arange(len(p))[:, None] < first for p, first in pairs], 0) == 1
            )
        self.pictures["fit"] = figures.draw_fit(axis, states, actions, learned)
        left_out = [f"The picture has the first {axis.most:,} rows."] * axis.is_cut
        if max(len(self.states), len(self.actions)) > MOST_DRAWN:
            left_out.append(f"Pictures have the first {MOST_DRAWN} states and actions.")
        self.facts["left_out"] = " ".join(left_out)

    def _add_linear(self, own: Linearisation, arx: Linearisation | None) -> None:
        systems = {MODEL: own} | ({ARX: arx} if arx else {})
        modes = {MODEL: self.modes}
        modes |= {ARX: analysis.dominant_modes(arx, self.schema)} if arx else {}
        poles = {
            n: np.array([complex(m.real, m.imaginary) for m in own]) for n, own in modes.items()
        }
        self.pictures["poles"] = figures.draw_poles(poles)
        paths = {name: analysis.paths(system, self.schema) for name, system in systems.items()}
        self.facts["linear"] = {
            "point": [
                *zip([*self.states, *self.actions], [*own.states, *own.actions], strict=False)
            ],
            "is_steady": own.is_steady,
            "order": len(own.A),
            "modes": [asdict(mode) for mode in modes[MODEL]],
            "paths": [
                {"action": self.actions[column], "state": self.states[row], **asdict(path)}
                | {
                    f"arx_{n}": getattr(paths[ARX][row][column], n) if arx else np.nan
                    for n in ("gain", "ramp")
                }
                for row, to_state in enumerate(paths[MODEL])
                for column, path in enumerate(to_state)
            ],
        }
        self.warnings += _doubts_of(modes[MODEL], own.dt * max(map(len, self.data.states)))
        if not own.B.size:
            return
        steps, names = (
            analysis.horizon(own, modes[MODEL]),
            (self.states[:MOST_DRAWN], self.actions[:MOST_DRAWN]),
        )
        responses = {n: analysis.impulse_response(s, steps).cumsum(0) for n, s in systems.items()}
        responses |= self._large_steps(own, steps)
        times, label = np.arange(steps) * own.dt, time_label(self.unit)
        least = analysis.negligible(self.schema)
        self.pictures["steps"] = figures.draw_steps(times, label, responses, least, *names)
        angles = np.geomspace(0.2 / steps, np.pi, FREQUENCIES)
        waves = {name: analysis.frequency_response(s, angles) for name, s in systems.items()}
        unit = {"s": "Hz", "steps": "cycles a step", "": "cycles a unit of time"}.get(self.unit)
        frequencies = angles / (2 * np.pi * own.dt)
        self.pictures["bode"] = figures.draw_bode(
            frequencies, unit or f"1/{self.unit}", waves, *names
        )

    def _large_steps(self, at: Linearisation, steps: int) -> dict[str, Array]:
        """The whole model's responses to steps of a training deviation, for each unit of those."""
        assert self.schema.actions
        sizes = np.sqrt(self.schema.actions.scaler.variance)
        pushes = np.diag(sizes)[:MOST_DRAWN]
        rows = np.arange(steps + (first := self.model.min_warmup + SETTLING_ROWS))[:, None]
        plans = [at.actions + push * (rows >= first) for push in (0 * sizes, *pushes, *-pushes)]
        data = Trajectories([at.states + 0.0 * rows] * len(plans), plans, dt=self.schema.dt)
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):
            rest, *runs = self.model.simulate(data, first, 8).mean
        changes = np.stack([run[first:] - rest[first:] for run in runs], axis=2)
        up, down = np.split(changes, 2, axis=2)
        units = np.where(sizes > 0, sizes, np.nan)[:MOST_DRAWN]
        return {UP: up / units, DOWN: -down / units}

    def _add_residual_tests(self, comparison: Comparison) -> None:
        errors = [a - b for a, b in zip(comparison.truth(), comparison.own.step.mean, strict=True)]
        first, tests = min(getattr(self.model.options, "input_delay", 1), 1), []
        for index in range(len(self.states)):
            own = [piece[:, index] for piece in errors]
            inputs = ([p[:, i] for p in self.data.actions or ()] for i in range(len(self.actions)))
            others = (residuals.independence(own, actions, first) for actions in inputs)
            tests.append([residuals.whiteness(own), *others])
        self.facts["residual_tests"] = [
            {"state": state, "action": action, "largest": max(test.values, key=abs)}
            | {"p_value": test.p_value, "passed": test.p_value >= residuals.LEVEL}
            for state, own_tests in zip(self.states, tests, strict=True)
            for action, test in zip([None, *self.actions], own_tests, strict=True)
        ]
        self.warnings += [
            f"The residuals of {row['state']!r} follow past values of {row['action']!r}, so the "
            "model misses some of that action's effect."
            for row in self.facts["residual_tests"]
            if row["action"] and not row["passed"] and abs(row["largest"]) > NOTABLE_CORRELATION
        ]
        names = self.states[:MOST_DRAWN], self.actions[:MOST_DRAWN]
        self.pictures["residuals"] = figures.draw_correlations(tests, *names)


def _doubts_of(modes: Sequence[analysis.Mode], duration: float) -> Iterator[str]:
    if modes and abs(modes[0].time_constant) > duration and not modes[0].period < duration:
        yield (
            "The slowest time constant is longer than these recordings, so the model acts as an "
            "integrator over them. They cannot confirm its gains."
        )
    elif modes and modes[0].time_constant < 0:
        yield (
            "The model is unstable at its operating point, so a step does not settle at its gain. "
            "If the plant is too, judge the model by its one-step errors and not by its free runs."
        )


def _listed(job: Application) -> str:
    names = [printable(file.name) for file in job.table.files]
    more = f" and {len(names) - MOST_FILES} more files" * (len(names) > MOST_FILES)
    return ", ".join(names[:MOST_FILES]) + more
