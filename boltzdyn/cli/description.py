"""What `boltzdyn inspect` says of a model file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from boltzdyn.cli.output import print_json, print_table, printable
from boltzdyn.core.loading import load
from boltzdyn.core.model import Model
from boltzdyn.data.schema import Columns

MOST_COLUMNS = 50


def describe(model: Model) -> dict[str, Any]:
    schema = model.schema
    columns = [] if schema.is_image else _columns(model, "states", schema.states)
    return {
        "model": model.name,
        "options": asdict(model.options),
        "training": model.training,
        "members": members(model),
        "weights": sum(array.size for array in model.parameters.values()),
        "dt": schema.dt,
        "time_unit": schema.time_unit,
        "frame_shape": schema.frame_shape,
        "classes": model.classes,
        "warmup": model.min_warmup if "simulate" in model.entry.can else None,
        "calls": list(model.entry.can),
        "reading": dict(schema.reading),
        "columns": columns + (_columns(model, "actions", schema.actions) if schema.actions else []),
    }


def members(model: Model) -> list[dict[str, int]]:
    """The sizes of the networks that a committee pools, which its options do not tell."""
    networks = (
        [own.network for own in model.committee.members] if hasattr(model, "committee") else []
    )
    return [{"order": own.order, "hidden": own.hidden} for own in networks if len(networks) > 1]


def _members(sizes: list[dict[str, int]]) -> str:
    return ", ".join(f"{own['order']} states and {own['hidden']} hidden units" for own in sizes)


def show(path: Path, as_json: bool) -> None:
    facts = describe(load(path, device="cpu"))
    if as_json:
        print_json(facts)
        return
    step = f"{facts['dt']:g} {facts['time_unit'] or ''}" if facts["dt"] else "unknown"
    lines = {
        "Model": f"{facts['model']}, with {facts['weights']:,} weights",
        "Options": _pairs(facts["options"]),
        "Pooled networks": _members(facts["members"]),
        "Training": _pairs(facts["training"]),
        "Time step": step,
        "Warm-up rows": facts["warmup"],
        "Images": facts["frame_shape"],
        "Classes": ", ".join(map(str, facts["classes"])),
        "Files read with": _pairs(facts["reading"]),
        "Answers": ", ".join(facts["calls"]),
    }
    for name, text in lines.items():
        if text:
            print(f"{name}: {printable(str(text).strip())}")
    if columns := facts["columns"]:
        print("\nIn training:")
        rows = (
            [printable(v) if isinstance(v, str) else v for v in own.values()] for own in columns
        )
        print_table(["Column", "Role", "Unit", "Mean", "Std", "Min", "Max"], [*rows][:MOST_COLUMNS])
        if len(columns) > MOST_COLUMNS:
            print(f"--json lists all {len(columns):,} columns.")


def _columns(model: Model, role: str, columns: Columns) -> list[dict[str, Any]]:
    scaler, names = columns.scaler, columns.names
    if not names and len(model.reading.get(role, ())) == scaler.width:
        names = model.reading[role]
    return [
        {
            "name": names[index] if names else str(index),
            "role": role[:-1],
            "unit": (columns.units[index] if columns.units else None) or "",
            "mean": float(scaler.mean[index]),
            "std": float(scaler.variance[index] ** 0.5),
            "min": float(scaler.low[index]),
            "max": float(scaler.high[index]),
        }
        for index in range(scaler.width)
    ]


def _pairs(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())
