"""Figure 1: the layers and factors of Eq. 13."""

from typing import Any

from matplotlib.patches import Circle, FancyArrowPatch, Patch, Rectangle, RegularPolygon

from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BLACK, COLUMN, ORANGE, SKY, Picture

LAYERS = {"$a_t$": (0.0, 0.0), "$s_t$": (3.0, 0.0), "$s_{t+1}$": (6.0, 0.0)}
FACTORS = {"$F_1$": (1.3, 1.7), "$F_2$": (4.7, 1.7)}
HIDDEN = {"$h$": (3.0, 3.4)}

# From, to, whether it only conditions, its weights, and where their name stands.
LINKS = [
    ("$a_t$", "$F_1$", False, "$W^{aF_1}$", (-0.5, 0.15)),
    ("$s_t$", "$F_1$", True, "$W^{s_tF_1}$", (-0.42, -0.27)),
    ("$h$", "$F_1$", False, "$W^{hF_1}$", (-0.4, 0.2)),
    ("$s_{t+1}$", "$F_2$", False, "$W^{s_{t+1}F_2}$", (0.65, 0.15)),
    ("$s_t$", "$F_2$", True, "$W^{s_tF_2}$", (0.5, -0.27)),
    ("$h$", "$F_2$", False, "$W^{hF_2}$", (0.5, 0.2)),
    ("$s_t$", "$h$", True, "$B$", (0.2, 0.0)),
]


def diagram(numbers: Numbers) -> Picture:
    picture = Picture((COLUMN, 2.15))
    (axes,) = picture.axes
    places = LAYERS | FACTORS | HIDDEN
    shapes: dict[str, Patch] = {}
    for name, (x, y) in places.items():
        if name in LAYERS:
            shapes[name] = Rectangle((x - 0.45, y - 0.45), 0.9, 0.9, facecolor=SKY)
        elif name in FACTORS:
            shapes[name] = RegularPolygon((x, y), 3, radius=0.55, facecolor=ORANGE)
        else:
            shapes[name] = Circle((x, y), 0.5, facecolor="white")
        axes.add_patch(shapes[name]).set_edgecolor(BLACK)
        axes.text(x, y, name, ha="center", va="center", fontsize=9)
    for start, end, directed, weights, (right, up) in LINKS:
        style = "-|>" if directed else "-"
        ends: dict[str, Any] = {
            "patchA": shapes[start],
            "patchB": shapes[end],
            "shrinkA": 0,
            "shrinkB": 0,
        }
        axes.add_patch(
            FancyArrowPatch(
                places[start], places[end], arrowstyle=style, mutation_scale=9, color=BLACK, **ends
            )
        )
        x, y = ((a + b) / 2 for a, b in zip(places[start], places[end], strict=True))
        axes.text(x + right, y + up, weights, ha="center", va="center", fontsize=9)
    axes.set(xlim=(-0.7, 6.7), ylim=(-0.6, 4.0), aspect="equal")
    picture.title = "The architecture of the fRBM"
    picture.note = (
        "Squares are the visible layers: the action, the state and the next state. The circle is "
        "the hidden layer. A triangle multiplies three projections, and an arrow only conditions."
    )
    axes.axis("off")
    return picture
