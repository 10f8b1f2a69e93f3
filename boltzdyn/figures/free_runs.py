"""Figures of free runs."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import NOTHING, Film, Picture, panels

SIDE, MARGIN, HEADING = 175, 6, 34  # pixels of the film


def horizon(numbers: Numbers) -> Picture:
    if not (cells := numbers.one_of_each_model("free_run_sse")):
        return panels(0, 4, 2, 1)
    picture = Picture((8.4, 4.2))
    (axes,) = picture.axes
    for cell in cells:
        errors = cell.select("free_run_sse").groupby("horizon")["value"]
        steps = errors.mean().index.to_numpy(int)
        style = "--" if cell["rule"] == "closed-form" else "-"
        (line,) = axes.plot(steps, errors.mean(), style, label=cell.title)
        axes.fill_between(
            steps, errors.min(), errors.max(), color=line.get_color(), alpha=0.2, lw=0
        )
    axes.set(xlabel="Steps ahead", ylabel="State SSE", yscale="log")
    axes.set_title("Free runs (mean and range of seeds)")
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.25)
    picture.legend()
    return picture


def film(numbers: Numbers) -> Film:
    still = "mean", "last-frame", "persistence"
    font, frames = ImageFont.load_default(11), []
    if not (scored := numbers.one_of_each_model("free_run_sse")):
        frame = Image.new("L", (2 * SIDE, HEADING), "white")
        ImageDraw.Draw(frame).text((3, 3), f"{NOTHING}\n{numbers.notice}", "black", font)
        return Film([frame], milliseconds=250)
    cells = [cell for cell in scored if cell["model"] not in still]
    strips = {cell.title: np.asarray(cell.example("free_run_frames")) for cell in cells}
    strips = {"truth": np.asarray(scored[0].example("true_frames")), **strips}
    for step in range(min(map(len, strips.values()))):
        frame = Image.new("L", (len(strips) * (SIDE + MARGIN), HEADING + SIDE + 20), "white")
        pen = ImageDraw.Draw(frame)
        for index, (title, strip) in enumerate(strips.items()):
            left = index * (SIDE + MARGIN) + MARGIN // 2
            frame.paste(
                Image.fromarray(strip[step]).resize((SIDE, SIDE), Image.Resampling.NEAREST),
                (left, HEADING),
            )
            pen.rectangle((left, HEADING, left + SIDE, HEADING + SIDE), outline=200)
            pen.text(
                (left, 3), "\n".join(title.replace(", t_N", "\nt_N").splitlines()), "black", font
            )
        pen.text((3, HEADING + SIDE + 4), f"Step {step + 1}. {numbers.notice}", "black", font)
        frames.append(frame)
    return Film(frames, milliseconds=250)
