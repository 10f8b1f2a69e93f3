"""The command `report`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from boltzdyn.cli.apply import Renamed
from boltzdyn.cli.files import Files, reads_files
from boltzdyn.cli.output import Device, Force, Json, print_json, say
from boltzdyn.data.readers.options import Reading


@reads_files
def report(
    model: Annotated[Path, typer.Argument(help="A file that `boltzdyn fit` wrote.")],
    files: Files,
    reading: Reading,
    typed: set[str],
    out: Annotated[Path, typer.Option(help="The HTML page to write.")] = Path("report.html"),
    training: Annotated[
        list[Path] | None,
        typer.Option(help="A file that the model learned from, for ARX to learn too. Repeatable."),
    ] = None,
    states: Renamed = None,
    actions: Renamed = None,
    device: Device = "cpu",
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Write one page on a fitted model: its fit beside ARX, responses, poles and residual tests."""
    from boltzdyn import storage
    from boltzdyn.cli.destinations import Destinations
    from boltzdyn.cli.job import Application
    from boltzdyn.cli.report_content import Report
    from boltzdyn.cli.report_page import is_report, render

    to = Destinations(out, None, force)
    to.check([model, *files, *(training or ())])
    to.check_own("a page that `report` wrote", is_report)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        given = (states, actions), (reading, typed), to, as_json, device
        job = Application.open("simulate", model, files, *given)
        content = Report(job, job.of_other(training) if training else None)
    raised = (str(own.message) for own in caught if issubclass(own.category, UserWarning))
    doubts = [*dict.fromkeys([*content.warnings, *raised])]
    for doubt in doubts:
        say(f"Warning: {doubt}")
    facts = {"model_file": model.name, **content.facts}
    facts |= {"warnings": [*doubts, *job.unfamiliar_actions()], "notes": job.table.notes}
    storage.write_text(out, render(facts, content.pictures))
    say(f"Wrote {out}")
    if as_json:
        print_json({"out": str(out), **facts})
