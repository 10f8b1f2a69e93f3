"""Bringing model files of earlier format versions up to the present one."""

from typing import Any

import numpy as np

from boltzdyn.core.calibration import Calibration, symmetric
from boltzdyn.data.columns import unit_of
from boltzdyn.options import KEEP_BEST
from boltzdyn.storage import Content, Groups, flattened, grouped
from boltzdyn_kernels.portable import Array


def from_version_1(metadata: dict[str, Any], arrays: dict[str, Array]) -> Content:
    """Version 1 had a scaling and a calibration of its own for each family."""
    old, groups, training = dict(metadata), grouped(arrays), dict(metadata["training"])
    schema = {
        "visible": "binary" if old.get("binary") else old.get("units", "gaussian"),
        "dt": old.get("dt") or old.get("spacing"),
        "time_unit": None,
        "frame_shape": None,
        "classes": old.get("classes") or [],
        "keeps_constants": "shape" in old or "off" in old,
    }
    if "shape" in old:
        schema["frame_shape"] = old["shape"] if len(old["shape"]) > 1 else None
        groups["state_scaler"] = _static_scaler(old["units"], **groups.pop("scaling"))
    elif "off" in old:
        low = np.full(len(groups["parameters"]["bias"]), float(old["off"]))
        schema["visible"] = "spins"
        groups["state_scaler"] = _static_scaler("spins", (1 + low) / 2, (1 - low) / 2, 1 + 0 * low)
    elif "binary" in old:
        _sequence_calibrations(groups, training["rule"] == "cd")
    elif "spacing" not in old:
        _transition_calibrations(groups)
    if old.get("is_image"):
        schema["frame_shape"] = [len(groups["state_scaler"]["centre"])]
    if ("binary" in old or "spacing" in old) and "epochs" in training:
        training["patience"] = training.get("patience") or KEEP_BEST

    columns = old.get("columns", {})
    for kind in ("state", "action"):
        names, scaler = columns.get(f"{kind}s") or [], groups.get(f"{kind}_scaler")
        is_pixel = kind == "state" and schema["frame_shape"]
        if scaler and len(names) == len(scaler["centre"]) and not is_pixel:
            schema |= {f"{kind}_names": names, f"{kind}_units": [*map(unit_of, names)]}
    reading = {n: columns[n] for n in ("states", "actions", "missing", "episode") if n in columns}
    kept = {name: old[name] for name in ("name", "options", "curves", "class_sizes") if name in old}
    return kept | {"training": training, "reading": reading, "schema": schema}, flattened(groups)


def _static_scaler(units: str, centre: Array, scale: Array, varies: Array) -> dict[str, Array]:
    """No ranges were kept, so these tell only which columns varied."""
    low = 0 * centre if units == "binary" else centre - scale * varies
    moments = {"mean": centre, "variance": varies * scale**2}
    return {
        "centre": centre,
        "scale": scale,
        **moments,
        "low": low,
        "high": centre + scale * varies,
    }


def _transition_calibrations(groups: Groups) -> None:
    for target in ("state", "action"):
        if old := groups.pop(f"{target}_spread", None):
            ones = np.ones(len(old["noise"]))
            weights = old["weights"][:, None] * np.stack([old["noise"], ones, old["noise"]])
            own = Calibration(weights, old["scores"], np.outer(old["growth"], ones), 0 * ones)
            groups[f"{target}_calibration"] = own.stored()
            groups[f"{target}_features"] = {name: old[name] for name in ("centre", "whitener")}


def _sequence_calibrations(groups: Groups, sampled: bool) -> None:
    def store(target: str, factors: Array, scores: Array, growth: Array) -> None:
        own = Calibration(np.outer([0, 1, 0], factors**2), scores, growth[None], 0 * factors)
        groups[f"{target}_calibration"] = own.stored()

    def centred(scores: Array) -> Array:
        return scores if np.allclose(scores, -scores[::-1]) else symmetric(scores)

    if "noise" not in groups:  # its training did not finish
        return
    state, free_run = groups.pop("state_spread"), groups.pop("free_run_spread")
    noise = groups.pop("noise")["state"] / groups["parameters"]["frame_scale"][0]
    growth = (free_run["factors"] / state["factors"]) ** 2
    store("state", state["factors"] if sampled else noise, centred(state["scores"]), growth)
    if action := groups.pop("action_spread", None):
        store("action", action["factors"], centred(action["scores"]), 1 + 0 * action["factors"])
