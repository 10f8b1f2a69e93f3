"""How much of the true state a linear map finds in each model's learned state."""

from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.tables import SEEDS, Table, measured, plain

LEARNED, COMPONENTS = "learned", "principal-components"


def table(numbers: Numbers) -> Table:
    columns = ["dataset", "model", "setting", "seeds", "state size", "learned state"]
    note = (
        "R² of a linear map to the environment's true state, from the model's learned state and "
        f"from as many principal components; 1 is perfect. {SEEDS}"
    )
    result = Table(
        "Linear probes of the true state", [*columns, "principal components"], 3, note=note
    )
    cells = numbers.cells_of("recordings")
    probed = {cell["dataset"] for cell in cells if cell.has("probe_r2")}
    for dataset in numbers.study["datasets"]:
        for cell in (cell for cell in cells if cell["dataset"] == dataset):
            if cell.has("probe_r2") or (not cell.finished and (dataset in probed or not probed)):
                result.rows.append(
                    [
                        *map(plain, (dataset, cell["model"], cell.setting)),
                        plain(len(cell.runs), cell),
                        plain(measured(cell, "state_size", 0).value, cell),
                        *(measured(cell, "probe_r2", 3, own) for own in (LEARNED, COMPONENTS)),
                    ]
                )
    return result
