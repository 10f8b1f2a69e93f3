"""What all figures share: a journal's sizes and type, a caption, and files whose bytes repeat."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from boltzdyn import storage
from boltzdyn.figures.names import CAPTION, SHORTENED

# Okabe and Ito's colours, which stay apart under colour blindness.
BLACK, ORANGE, SKY, GREEN, BLUE, RED, PINK, GREY = (
    "#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7", "#888888",
)  # fmt: skip
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, GREY)
MARKERS, DASHES = "os^Dv<>P", ("-", "--", "-.", ":")
BAND = 0.2  # opacity

# In inches: IEEE's column, its two columns, and its page less a caption.
COLUMN, WIDE, PAGE = 3.5, 7.16, 8.6
LETTERS = 18  # in an inch, at most, of a label
SMALL, DPI = 7, 300
FILM_GREYS = 32  # more look no different, and double the file
SPACING = 1.1  # of lines; the font's own leaves room for mathematics
NOTHING, SHORT_MARK = "No run gave anything to draw here.", "shortened study"

mpl.rcdefaults()  # a user's matplotlibrc would change results without changing their keys
mpl.rcParams.update(
    {
        "font.family": ["STIXGeneral", "DejaVu Sans"],  # a Times, and more letters; both bundled
        "mathtext.fontset": "stix",
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.titlepad": 3,
        "axes.labelpad": 2,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler("color", COLOURS),
        "axes.formatter.useoffset": False,
        "xtick.labelsize": SMALL,
        "ytick.labelsize": SMALL,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.pad": 2,
        "ytick.major.pad": 2,
        "grid.linewidth": 0.4,
        "grid.color": "#DDDDDD",
        "lines.linewidth": 1,
        "lines.markersize": 3.5,
        "lines.markeredgewidth": 0.7,
        "legend.frameon": False,
        "legend.handlelength": 2.6,
        "legend.handletextpad": 0.5,
        "legend.columnspacing": 1.2,
        "legend.labelspacing": 0.25,
        "legend.borderpad": 0.1,
        "legend.borderaxespad": 0.5,
        "image.interpolation": "none",
        "pdf.fonttype": 42,  # many journals refuse the default, Type 3
    }
)


def literal(text: str) -> str:
    """A text in which Matplotlib finds no formula."""
    return text.replace("$", r"\$")


def typeset(text: str) -> str:
    """The same, but for the paper's symbols for the history and the gain."""
    return re.sub(r"(?<![\w\\])(t_N|g)(?= =)", r"$\1$", literal(text))


def fitted(text: str, inches: float) -> str:
    """The same, in lines of about this length. A name stays with its value, and a unit whole."""
    letters = max(round(LETTERS * inches), 8)

    def whole(match: re.Match[str]) -> str:
        return match[0].replace(" ", "\0") if len(match[0]) <= letters else match[0]

    parts = (re.sub(r"\(.*?\)|\S+ = \S+", whole, part) for part in text.split("\n"))
    rows = [row for part in parts for row in textwrap.wrap(part, letters, break_on_hyphens=False)]
    return typeset("\n".join(rows).replace("\0", " "))


def style(index: int) -> dict[str, Any]:
    """Of one among several lines. Markers and dashes differ too, for print in grey."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[(index + index // len(MARKERS)) % len(DASHES)],
    }


def few_ticks(is_whole: bool = False) -> MaxNLocator:
    return MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole)


def make_logarithmic(axes: Axes, side: str = "y") -> None:
    """Once the data is drawn. Its ticks are plain numbers, as many as suit its range."""
    axes.set(**{f"{side}scale": "log"})
    axis: Axis = getattr(axes, f"{side}axis")
    low, high = axis.get_view_interval()
    steps = (1, 2, 3, 5, 7) if high < 20 * low else (1, 2, 5) if high < 200 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else few_ticks())
    axis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


class Picture:
    """A Matplotlib figure of a size in inches, which is saved as PNG and PDF, with a caption.

    Attributes:
        axes: row by row.
        title, note: the caption's first sentence, and the rest. Neither is drawn.
        notice: replaces the study's, if the picture shows another split than the reported one.
    """

    def __init__(
        self, size: tuple[float, float], rows: int = 1, columns: int = 1, **sharing: Any
    ) -> None:
        self.figure = Figure(figsize=size, layout="constrained")
        self.axes: list[Axes] = list(
            self.figure.subplots(rows, columns, squeeze=False, **sharing).flat
        )
        self.columns = columns
        self.title = self.note = self.notice = ""

    @property
    def panel_size(self) -> tuple[float, float]:
        """In inches, with its labels."""
        width, height = self.figure.get_size_inches()
        return width / self.columns, height * self.columns / len(self.axes)

    def entitle(self, title: str | None) -> None:
        self.title = title or self.title

    def label(self, axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
        """Plain texts, which are broken to fit the panel."""
        width, height = self.panel_size
        axes.set_xlabel(fitted(x, width - 0.4), linespacing=SPACING)
        axes.set_ylabel(fitted(y, height - 0.3), linespacing=SPACING)
        axes.set_title(fitted(title, width - 0.5), linespacing=SPACING)

    def legend(self, index: int | None = None, entries: Iterable[tuple[Any, str]] = ()) -> None:
        """One legend above the panels: of `entries`, or else the lines in one or all of them."""
        if not (listed := list(entries)):
            shown = self.axes if index is None else [self.axes[index]]
            found = (zip(*own.get_legend_handles_labels(), strict=True) for own in shown)
            handles = {text: handle for pairs in found for handle, text in pairs}
            listed = [(handle, text) for text, handle in handles.items()]
        if not listed:
            return
        room = self.figure.get_figwidth()
        artists, texts = [h for h, _ in listed], [fitted(t, min(room - 0.5, 3)) for _, t in listed]
        for columns in sorted({-(-len(listed) // r) for r in range(1, len(listed) + 1)})[::-1]:
            legend = self.figure.legend(artists, texts, loc="outside upper center", ncols=columns)
            for text in legend.get_texts():
                text.set_linespacing(SPACING)
            width, height = (side / self.figure.dpi for side in legend.get_window_extent().size)
            if width < room - 0.1 or columns == 1:
                break
            legend.remove()
        self._grow(height + 0.08)

    def _grow(self, inches: float) -> None:
        """So that the axes keep their room, as far as the page allows."""
        height = self.figure.get_figheight()
        self.figure.set_figheight(max(min(height + inches, PAGE), height))

    def save(self, stem: Path, notice: str) -> dict[str, Any]:
        if notice.endswith(SHORTENED) and not self.figure.get_supxlabel():
            self.figure.supxlabel(SHORT_MARK, x=0.99, ha="right", fontsize=SMALL, style="italic")
            self._grow(0.15)
        caption = write_caption(stem, self.title, self.note, self.notice or notice)
        self._save_png(Path(f"{stem}.png"), {"Title": self.title, "Description": caption})
        self.figure.set_layout_engine("none")  # once is enough, and it is slow
        with storage.atomic(Path(f"{stem}.pdf")) as partial:
            about = {"Title": self.title, "Subject": caption, "CreationDate": None}
            self.figure.savefig(partial, format="pdf", dpi=DPI, metadata=about)
        return {}

    def _save_png(self, path: Path, about: dict[str, str]) -> None:
        """With a palette it is a third of the size. This method keeps white, and rare colours."""
        drawn, texts = BytesIO(), PngInfo()
        self.figure.savefig(drawn, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
        with Image.open(drawn) as image, storage.atomic(path) as partial:
            for key, text in {"Software": image.info["Software"], **about}.items():
                texts.add_text(key, text)
            small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
            small.save(partial, "PNG", pnginfo=texts, dpi=(DPI, DPI), optimize=True)


def write_caption(stem: Path, title: str, *sentences: str) -> str:
    stop = "." if title and not title.rstrip().endswith((".", "?", "!")) else ""
    caption = " ".join(" ".join([title.rstrip() + stop, *sentences]).split())
    storage.write_text(Path(f"{stem}.{CAPTION}"), caption + "\n")
    return caption


def panels(count: int, columns: int, height: float = 2.0, is_wide: bool = False) -> Picture:
    """So many axes in rows of at most `columns`. A lone one fills a column, and more fill two.

    Where the rows would not fit a page they are lower, and then longer.
    """
    columns = max(min(count, columns), -(-count // 7), 1)
    rows = max(-(-count // columns), 1)
    columns = max(-(-count // rows), 1) if rows == 2 else columns
    size = WIDE if columns > 1 or is_wide else COLUMN, min(height * rows, PAGE)
    picture = Picture(size, rows, columns)
    for axes in picture.axes[count:]:
        axes.set_axis_off()
    if not count:
        say_nothing_came(picture.axes[0])
    return picture


def at_most(count: int, shown: Sequence[Any], what: str) -> tuple[list[Any], str]:
    """The first that a page holds, and a sentence for the caption if there are more."""
    note = f" Only the first {count} of {len(shown)} {what} are shown." * (len(shown) > count)
    return list(shown[:count]), note


def say_nothing_came(axes: Axes) -> None:
    """Planning cannot foresee a divergence, or data that has no such score."""
    axes.text(0.5, 0.5, NOTHING, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()


@dataclass
class Film:
    """Grey frames that are saved as a GIF, with a caption as a `Picture` has."""

    frames: list[Image.Image]
    milliseconds: int
    title: str = ""
    note: str = ""

    def save(self, stem: Path, notice: str) -> dict[str, Any]:
        step = 255 / (FILM_GREYS - 1)
        first, *rest = (f.point(lambda grey: round(step * round(grey / step))) for f in self.frames)
        caption = write_caption(stem, self.title, self.note, notice)
        with storage.atomic(Path(f"{stem}.gif")) as partial:
            timing = {"duration": self.milliseconds, "loop": 0, "comment": caption}
            first.save(partial, "GIF", save_all=True, append_images=rest, **timing)
        return {}
