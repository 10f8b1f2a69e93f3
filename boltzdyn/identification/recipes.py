"""What repeats a fit, how it fared, and the usual settings of the models of a window."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from boltzdyn import registry
from boltzdyn.core.loading import create
from boltzdyn.core.model import Model
from boltzdyn.data.schema import is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.models.sequence.entries import CONDITIONAL, FED_BACK
from boltzdyn_kernels.portable import Array

UNDRIVEN_STEPS = 20  # of a free run, where no action steers it
FEW_ROWS = 600  # so few need a weight cost of 1, and more need less
HORIZON, UPDATES = 32, 300
PRETRAINING, SINGLE_STEPS = "pretraining_updates", 15  # of those, that cost as much as a free run's


@dataclass(frozen=True)
class Recipe:
    """All that repeats a fit. `options` are the model's and the rule's."""

    model: str
    rule: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def having(self, **defaults: Any) -> "Recipe":
        """With those of the defaults that the model and its rule know, and that it lacks."""
        entry = registry.find_model(self.model)
        rule = self.rule or entry.default_rule
        known = entry.options.names() + registry.find_rule(rule, self.model).options.names()
        usable = {name: value for name, value in defaults.items() if name in known}
        return Recipe(self.model, rule, {**usable, **self.options})

    def fit(self, data: Trajectories, device: str, **arguments: Any) -> Model:
        own = registry.find_model(self.model).options.names()
        sizes = {name: value for name, value in self.options.items() if name in own}
        rest = {name: value for name, value in self.options.items() if name not in own}
        # One thread, so that a repeat gives the same bytes. These products are too small for more.
        model = create(self.model, device=device, threads=1, **sizes)
        return model.fit(data, self.rule, progress=False, **arguments, **rest)

    def __str__(self) -> str:
        return " ".join([self.model, *(f"{name}={value}" for name, value in self.options.items())])


@dataclass(frozen=True)
class Trial:
    """How one candidate of the search fared.

    Attributes:
        recipe: its `model` and `options`.
        errors: the RMSE of its free runs on the held-out rows, for each state.
        score: those relative to the states' standard deviations; infinite if it diverged.
        seconds: the time that it took.
        is_member: whether it is among those that the chosen model pools.
    """

    recipe: Recipe
    errors: Array
    score: float
    seconds: float
    is_member: bool = False


def window_models(
    data: Trajectories, rows: int, order: int, given: Mapping[str, Any], rule: str | None = None
) -> list[Recipe]:
    """The conditional RBMs that are worth trying, for so many rows to learn from."""
    short, most = min(max(order, 2), 3), max(max(map(len, data.states)) // 16, 1)
    # Clean data gains from learning single steps first; noisy data is misled by them.
    first = {PRETRAINING: None, "learning_rate": float(f"{max(_scarcity(rows) / 200, 1e-3):.1g}")}
    chosen: list[tuple[str, dict[str, Any]]] = [
        ("crbm", {"history": min(short, most), **first}),
        ("crbm", {"history": min(short, most)}),
        ("crbm", {"history": min(2 * short, most), "hidden": 16, **first}),
        ("rnn-rbm", {"history": min(short, most), "hidden": 16, "memory": 16}),
    ]
    return [completed(Recipe(name, rule, own | dict(given)), data, rows) for name, own in chosen]


def completed(recipe: Recipe, data: Trajectories, rows: int, updates: int = UPDATES) -> Recipe:
    """With the settings of training on free runs that suit the data, where it left them open."""
    entry = registry.find_model(recipe.model)
    if FED_BACK not in entry.offers:
        return recipe.having()
    density = CONDITIONAL in entry.offers and is_binary(data.states)
    horizon = max(min(HORIZON, max(map(len, data.states)) // 6), 1)
    options = dict(recipe.options)
    if pretrains := options.get(PRETRAINING, 0) is None:
        del options[PRETRAINING]
    updates = options.get("updates", updates)
    rule = recipe.rule or ("cd" if density else "prediction-error")
    return replace(recipe, rule=rule, options=options).having(
        weight_cost=_scarcity(rows),
        horizon=horizon if data.actions else min(horizon, 8),
        updates=updates,
        **{PRETRAINING: min(SINGLE_STEPS * updates, rows * 3 // 4)} if pretrains else {},
    )


def _scarcity(rows: int) -> float:
    return round(min(max(FEW_ROWS / rows, 0.01), 1), 2)
