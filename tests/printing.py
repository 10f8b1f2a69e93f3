"""What a journal asks of a figure, and whether pdfLaTeX takes some tables."""

import re
import subprocess
from itertools import combinations

from matplotlib.text import Text


def faults(picture):
    """Sizes, labels, and texts that overprint or leave the page."""
    figure, found = picture.figure, []
    figure.draw_without_rendering()
    width, height = figure.get_size_inches()
    if round(width, 2) not in (3.5, 7.16) or height > 9:
        found.append(f"{width:.2f} by {height:.2f} inches")
    texts = [text for legend in figure.legends for text in legend.get_texts()] + figure.texts
    for axes in figure.axes:
        texts += [axes.title, *axes.texts]
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = [t for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
            texts += [axis.label, *(label for t in ticks for label in (t.label1, t.label2))]
        for legend in figure.legends:
            if legend.get_window_extent().overlaps(axes.bbox):
                found.append("a legend over a panel")
    shown = [text for text in texts if text.get_visible() and text.get_text()]
    boxes = {text: Text.get_window_extent(text).padded(-0.7) for text in shown}
    for text, box in boxes.items():
        if not 7 <= text.get_fontsize() <= 9:
            found.append(f"{text.get_text()!r} in {text.get_fontsize()} pt")
        if not all(figure.bbox.contains(*corner) for corner in box.corners()):
            found.append(f"{text.get_text()!r} leaves the page")
    upright = [text for text in shown if text.get_rotation() % 90 == 0]
    found += [
        f"{one.get_text()!r} over {other.get_text()!r}"
        for one, other in combinations(upright, 2)
        if boxes[one].overlaps(boxes[other])
    ]
    return found


def compile_tables(folder, paths, kind="IEEEtran"):
    """The complaints of pdfLaTeX about a document with these tables."""
    body = "".join(f"Text.\\input{{{path}}}\\clearpage\n" for path in paths)
    start = f"\\documentclass{{{kind}}}\\usepackage{{graphicx}}\\begin{{document}}\n"
    (folder / f"{kind}.tex").write_text(start + body + "\\end{document}\n")
    command = "pdflatex", "-interaction=nonstopmode", "-no-shell-escape", f"{kind}.tex"
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / f"{kind}.log").read_text(errors="replace")
    return re.findall(r"^(?:!|Overfull|.*Float too large|.*multiply defined).*", log, re.MULTILINE)
