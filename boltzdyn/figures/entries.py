"""The figures and tables that a study can ask for."""

from boltzdyn.registry import ExhibitEntry

PICTURE, TABLE, FILM = ("png", "pdf"), ("csv", "md", "tex"), ("gif",)


def _exhibit(name: str, code: str, suffixes: tuple[str, ...], caption: str) -> ExhibitEntry:
    return ExhibitEntry(name, f"boltzdyn.figures.{code}", suffixes, caption)


ENTRIES = [
    _exhibit("figure1", "architecture:diagram", PICTURE, "Figure 1. The fRBM's architecture."),
    _exhibit(
        "figure2",
        "curves:rules",
        PICTURE,
        "Figure 2. Errors during training, for each learning rule.",
    ),
    _exhibit(
        "figure3", "curves:history", PICTURE, "Figure 3. Errors during SMcCD, by history and gain."
    ),
    _exhibit("figure4", "examples:frames", PICTURE, "Figure 4. Predicted next frames."),
    _exhibit("figure5", "examples:actions", PICTURE, "Figure 5. Inferred actions."),
    _exhibit("table1", "grids:states", TABLE, "Table I. State SSE by history and gain."),
    _exhibit("table2", "grids:actions", TABLE, "Table II. Action SSE by history and gain."),
    _exhibit("claims", "claims:verdicts", TABLE, "The paper's claims, and whether they hold."),
    _exhibit("summary", "summaries:errors", TABLE, "The errors and cost of every setting."),
    _exhibit(
        "uncertainty",
        "summaries:uncertainty",
        TABLE,
        "How far each model's variances can be trusted.",
    ),
    _exhibit(
        "calibration",
        "uncertainty:calibration",
        PICTURE,
        "The coverage of intervals for the action.",
    ),
    _exhibit(
        "novelty",
        "uncertainty:novelty",
        PICTURE,
        "Uncertainty by angle, with one range never seen.",
    ),
    _exhibit("horizon", "free_runs:horizon", PICTURE, "The error of free runs, step by step."),
    _exhibit("free-run", "free_runs:film", FILM, "Free runs beside the truth."),
    _exhibit("denoising", "examples:denoising", PICTURE, "Frames reconstructed from noise."),
    _exhibit("likelihoods", "densities:table", TABLE, "Static models' scores and cost."),
    _exhibit("settling", "densities:settling", PICTURE, "AIS and its reverse, by their steps."),
    _exhibit("likelihood-cost", "densities:cost", PICTURE, "Likelihood against training time."),
    _exhibit("filters", "galleries:filters", PICTURE, "The strongest first-layer weights."),
    _exhibit("samples", "galleries:samples", PICTURE, "Samples, under cases of the data."),
    _exhibit("leaderboard", "leaderboard:table", TABLE, "Forecasting models, best first."),
    _exhibit("settings", "leaderboard:settings", TABLE, "The same for every setting."),
    _exhibit("error-cost", "leaderboard:cost", PICTURE, "Quality against training time."),
    _exhibit("forecasts", "leaderboard:forecasts", PICTURE, "Free runs, with 90 % bands."),
    _exhibit("equations", "diffusion:equations", PICTURE, "Learned drifts, densities and paths."),
    _exhibit("slopes", "diffusion:slopes", PICTURE, "The review's Fig. 11: a slope and noise."),
    _exhibit("recall", "diffusion:recall", PICTURE, "Hopfield recall against load."),
]
