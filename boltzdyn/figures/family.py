"""The review's Fig. 1 and Table 1, from the registry: `python -m boltzdyn.figures.family docs`."""

import re
import sys
import textwrap
from itertools import count
from pathlib import Path
from typing import Any

from boltzdyn import registry, storage
from boltzdyn.figures.pictures import GREY, WIDE, Picture

PROFILES = {name: entry.profile for name, entry in registry.models().items() if entry.profile}
FILLS = {
    "static": "#CFE6F5",
    "sequence": "#D2EDDF",
    "transition": "#FBE3B8",
    "continuous": "#F0D9E6",
}
TABLE = re.compile(r"^\| Model \| Name \| Year .*?\n\n", re.MULTILINE | re.DOTALL)


def table() -> str:
    lines = ["| Model | Name | Year | Visible | Hidden | Kind | Rules | Calls |", "|---" * 8 + "|"]
    for name, profile in sorted(PROFILES.items(), key=lambda item: item[1].year):
        entry = registry.models()[name]
        rules = [f"**{r}**" if r == entry.default_rule else r for r in registry.rules_for(name)]
        facts = profile.title, str(profile.year), profile.visible, profile.hidden, profile.kind
        lines.append(
            f"| `{name}` | {' | '.join(facts)} | {', '.join(rules)} | {', '.join(entry.can)} |"
        )
    return "\n".join(lines) + "\n\n"


def places() -> dict[str, tuple[int, float]]:
    """Each model's generation, and a height in the middle of its children's."""
    found: dict[str, tuple[int, float]] = {}
    leaves = count()

    def place(name: str | None, generation: int) -> float:
        children = [n for n, profile in PROFILES.items() if (*profile.parents, None)[0] == name]
        heights = [place(child, generation + 1) for child in children] or [next(leaves)]
        if name:
            found[name] = generation, (heights[0] + heights[-1]) / 2
        return (heights[0] + heights[-1]) / 2

    place(None, -1)
    return found


def tree() -> Picture:
    picture, where = Picture((WIDE, 4.6)), places()
    (axes,) = picture.axes
    for name, (generation, height) in where.items():
        for rank, parent in enumerate(PROFILES[name].parents):
            line: dict[str, Any] = {
                "color": GREY,
                "linewidth": 0.9,
                "linestyle": ":" if rank else "-",
                "zorder": 0,
            }
            across, level = where[parent]
            if rank:
                axes.plot([across, generation], [level, height], **line)
            else:
                axes.plot(
                    [across, across + 0.5, across + 0.5, generation],
                    [level, level, height, height],
                    **line,
                )
        box = {
            "boxstyle": "round",
            "facecolor": FILLS[registry.models()[name].family],
            "linewidth": 0,
        }
        label = "\n".join(textwrap.wrap(name, 15))
        axes.text(generation, height, label, ha="center", va="center", bbox=box)
    for family, colour in FILLS.items():
        axes.plot([], [], "s", color=colour, markersize=7, label=family)
    axes.legend(loc="upper left", handlelength=1)
    axes.invert_yaxis()
    axes.set_axis_off()
    return picture


def write(docs: Path) -> None:
    page = docs / "models.md"
    storage.write_text(page, TABLE.sub(lambda _: table(), page.read_text(encoding="utf-8")))
    with storage.atomic(docs / "family-tree.png") as partial:
        tree().figure.savefig(partial, format="png", dpi=170)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
