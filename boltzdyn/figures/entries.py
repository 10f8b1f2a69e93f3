"""The figures and tables that a study can ask for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from boltzdyn.figures import needs, plant_checks
from boltzdyn.figures.general import checks
from boltzdyn.figures.general.options import DEFAULTS
from boltzdyn.registry import ExhibitEntry, Outline

TIME = "time_step time_unit"  # examples that every axis of time needs
PICTURE, TABLE, FILM = ("png", "pdf"), ("csv", "md", "tex"), ("gif",)

Check = Callable[[Outline, dict[str, Any]], dict[str, Any]]


def _exhibit(
    name: str,
    code: str,
    suffixes: tuple[str, ...],
    caption: str,
    check: Check | None = None,
    examples: str = "",
) -> ExhibitEntry:
    shown = tuple(examples.split())
    return ExhibitEntry(name, f"boltzdyn.figures.{code}", suffixes, caption, shown, check=check)


def _general(name: str, suffixes: tuple[str, ...], caption: str, check: Check) -> ExhibitEntry:
    entry = _exhibit(name, f"general.{name.replace('-', '_')}:draw", suffixes, caption, check)
    return replace(entry, options=tuple(DEFAULTS[name]))


ENTRIES = [
    _general("sweep", PICTURE, "A metric against a parameter.", checks.sweep),
    _general("learning-curves", PICTURE, "A score after every epoch.", checks.learning_curves),
    _general("heat-map", PICTURE, "A metric over two parameters.", checks.heat_map),
    _general("pivot", TABLE, "A metric by the parameters that vary.", checks.pivot),
    _exhibit("figure1", "architecture:diagram", PICTURE, "Figure 1. The fRBM's architecture."),
    _exhibit(
        "figure2",
        "curves:rules",
        PICTURE,
        "Figure 2. Errors during training, for each learning rule.",
        needs.RULES,
    ),
    _exhibit(
        "figure3",
        "curves:history",
        PICTURE,
        "Figure 3. Errors during SMcCD, by history and gain.",
        needs.SMCCD,
    ),
    _exhibit(
        "figure4",
        "examples:frames",
        PICTURE,
        "Figure 4. Predicted next frames.",
        needs.NEXT_FRAMES,
        f"predicted_frames true_frames {TIME}",
    ),
    _exhibit(
        "figure5",
        "examples:actions",
        PICTURE,
        "Figure 5. Inferred actions.",
        needs.ACTIONS,
        f"inferred_actions true_actions action_probabilities action_name {TIME}",
    ),
    _exhibit(
        "table1", "grids:states", TABLE, "Table I. State SSE by history and gain.", needs.STATE_GRID
    ),
    _exhibit(
        "table2",
        "grids:actions",
        TABLE,
        "Table II. Action SSE by history and gain.",
        needs.ACTION_GRID,
    ),
    _exhibit(
        "claims",
        "claims:verdicts",
        TABLE,
        "The paper's claims, and whether they hold.",
        needs.SMCCD,
    ),
    _exhibit(
        "closeness",
        "closeness:table",
        TABLE,
        "How near each variant comes to the paper's tables.",
        needs.CLOSENESS,
    ),
    _exhibit(
        "probe",
        "probe:table",
        TABLE,
        "How well each learned state gives the true one.",
        needs.PROBE,
    ),
    _exhibit("summary", "summaries:errors", TABLE, "The errors and cost of every setting."),
    _exhibit(
        "uncertainty",
        "summaries:uncertainty",
        TABLE,
        "How far each model's variances can be trusted.",
        needs.VARIANCES,
    ),
    _exhibit(
        "calibration",
        "uncertainty:calibration",
        PICTURE,
        "The calibration of the inferred actions.",
        needs.INTERVALS,
        "reliability",
    ),
    _exhibit(
        "novelty",
        "uncertainty:novelty",
        PICTURE,
        "Uncertainty by angle, with one range never seen.",
        needs.NOVELTY,
        "own_novelty neighbour_novelty",
    ),
    _exhibit(
        "horizon",
        "free_runs:horizon",
        PICTURE,
        "The error of free runs, step by step.",
        needs.HORIZON,
        TIME,
    ),
    _exhibit(
        "free-run",
        "free_runs:film",
        FILM,
        "Free runs beside the truth.",
        needs.FRAMES,
        f"free_run_frames true_frames {TIME}",
    ),
    _exhibit(
        "denoising",
        "examples:denoising",
        PICTURE,
        "Frames reconstructed from noise.",
        needs.DENOISING,
        "noisy_frames denoised_frames clean_frames",
    ),
    _exhibit(
        "likelihoods", "densities:table", TABLE, "Static models' scores and cost.", needs.STATIC
    ),
    _exhibit(
        "settling",
        "densities:settling",
        PICTURE,
        "AIS and its reverse, by their steps.",
        needs.ANNEALING,
    ),
    _exhibit(
        "likelihood-cost",
        "densities:cost",
        PICTURE,
        "Likelihood against training time.",
        needs.LIKELIHOOD,
    ),
    _exhibit(
        "filters",
        "galleries:filters",
        PICTURE,
        "The strongest first-layer weights.",
        needs.GALLERY,
        "filters",
    ),
    _exhibit(
        "samples",
        "galleries:samples",
        PICTURE,
        "Samples, under cases of the data.",
        needs.GALLERY,
        "cases samples",
    ),
    _exhibit(
        "leaderboard", "leaderboard:table", TABLE, "Forecasting models, best first.", needs.MOTION
    ),
    _exhibit(
        "settings", "leaderboard:settings", TABLE, "The same for every setting.", needs.MOTION
    ),
    _exhibit(
        "error-cost", "leaderboard:cost", PICTURE, "Quality against training time.", needs.MOTION
    ),
    _exhibit(
        "forecasts",
        "forecasts:draw",
        PICTURE,
        "Free runs, with 90 % bands.",
        needs.FORECASTS,
        f"free_run late_run state_name free_run_frames predicted_frames true_frames {TIME}",
    ),
    ExhibitEntry(
        "against-arx",
        "boltzdyn.figures.plants:table",
        TABLE,
        "A model's free runs against the best ARX.",
        ("thinned_name",),
        ("model", "relative", "published", "note"),
        plant_checks.table,
    ),
    ExhibitEntry(
        "runs-against-arx",
        "boltzdyn.figures.plants:runs",
        PICTURE,
        "Free runs of a model and of the best ARX.",
        ("thinned_run", "thinned_steps", "thinned_name", *TIME.split()),
        ("model", "relative"),
        plant_checks.runs,
    ),
    _exhibit(
        "equations",
        "diffusion:equations",
        PICTURE,
        "Learned drifts, densities and paths.",
        needs.EQUATION,
        f"edges portrait recorded_portrait drift path recorded {TIME}",
    ),
    _exhibit(
        "detection", "detection:table", TABLE, "Faults found, and alarms that err.", needs.DETECTION
    ),
    _exhibit(
        "recognition",
        "recognition:table",
        TABLE,
        "The accuracy of each classifier of trajectories.",
        needs.RECOGNITION,
    ),
    _exhibit(
        "recognition-curves",
        "recognition:curves",
        PICTURE,
        "That accuracy by the training data, and by the rows that are missing.",
        needs.RECOGNITION,
    ),
    _exhibit("control", "control:table", TABLE, "How well each model acts.", needs.CONTROL),
    _exhibit(
        "control-curves",
        "control:curves",
        PICTURE,
        "The return against the steps of experience.",
        needs.LEARNING,
    ),
    _exhibit(
        "control-film",
        "control:film",
        FILM,
        "Each model's first episode from pixels.",
        needs.ACTED_FRAMES,
        "reward_frames target_frames",
    ),
    _exhibit("slopes", "diffusion:slopes", PICTURE, "The review's Fig. 11: a slope and noise."),
    _exhibit("recall", "diffusion:recall", PICTURE, "Hopfield recall against load.", needs.MEMORY),
]
