"""The figures and tables that a study can ask for. Planning reads this, so it stays light."""

from dataclasses import dataclass

PICTURE, TABLE, FILM = ("png", "pdf"), ("csv", "md", "tex"), ("gif",)


@dataclass(frozen=True)
class Exhibit:
    """`function`, in the module `boltzdyn.figures.<source>`, makes it from a study's numbers."""

    source: str
    function: str
    suffixes: tuple[str, ...]
    caption: str

    @property
    def module(self) -> str:
        return f"boltzdyn.figures.{self.source}"

    def files(self, name: str) -> tuple[str, ...]:
        return tuple(f"{name}.{suffix}" for suffix in self.suffixes)


EXHIBITS = {
    "figure1": Exhibit("architecture", "diagram", PICTURE, "Figure 1. The fRBM's architecture."),
    "figure2": Exhibit(
        "curves", "rules", PICTURE, "Figure 2. Errors during training, for each learning rule."
    ),
    "figure3": Exhibit(
        "curves", "history", PICTURE, "Figure 3. Errors during SMcCD, by history and gain."
    ),
    "figure4": Exhibit("examples", "frames", PICTURE, "Figure 4. Predicted next frames."),
    "figure5": Exhibit("examples", "actions", PICTURE, "Figure 5. Inferred actions."),
    "table1": Exhibit("grids", "states", TABLE, "Table I. State SSE by history and gain."),
    "table2": Exhibit("grids", "actions", TABLE, "Table II. Action SSE by history and gain."),
    "claims": Exhibit("claims", "verdicts", TABLE, "The paper's claims, and whether they hold."),
    "summary": Exhibit("summaries", "errors", TABLE, "The errors and cost of every setting."),
    "uncertainty": Exhibit(
        "summaries", "uncertainty", TABLE, "How far each model's spreads can be trusted."
    ),
    "calibration": Exhibit(
        "uncertainty", "calibration", PICTURE, "The coverage of intervals for the action."
    ),
    "novelty": Exhibit(
        "uncertainty", "novelty", PICTURE, "Uncertainty by angle, with one range never seen."
    ),
    "horizon": Exhibit("free_runs", "horizon", PICTURE, "The error of free runs, step by step."),
    "free-run": Exhibit("free_runs", "film", FILM, "Free runs beside the truth."),
    "denoising": Exhibit("examples", "denoising", PICTURE, "Frames reconstructed from noise."),
    "likelihoods": Exhibit("densities", "table", TABLE, "Static models' scores and cost."),
    "settling": Exhibit("densities", "settling", PICTURE, "AIS and its reverse, by their steps."),
    "likelihood-cost": Exhibit("densities", "cost", PICTURE, "Likelihood against training time."),
    "filters": Exhibit("galleries", "filters", PICTURE, "The strongest first-layer weights."),
    "samples": Exhibit("galleries", "samples", PICTURE, "Samples, under cases of the data."),
    "leaderboard": Exhibit("leaderboard", "table", TABLE, "Forecasting models, best first."),
    "settings": Exhibit("leaderboard", "settings", TABLE, "The same for every setting."),
    "error-cost": Exhibit("leaderboard", "cost", PICTURE, "Quality against training time."),
    "forecasts": Exhibit("leaderboard", "forecasts", PICTURE, "Free runs, with 90 % bands."),
    "equations": Exhibit("diffusion", "equations", PICTURE, "Learned drifts, densities and paths."),
    "slopes": Exhibit("diffusion", "slopes", PICTURE, "The review's Fig. 11: a slope and noise."),
    "recall": Exhibit("diffusion", "recall", PICTURE, "Hopfield recall against load."),
}
