"""What `fit` says of its search: the trials, the comparison with ARX, and how to repeat it."""

from typing import TYPE_CHECKING, Any

from boltzdyn.cli.output import print_table

if TYPE_CHECKING:
    from boltzdyn.cli.readout import Readout
    from boltzdyn.identification.search import Identification

LISTED = 5  # trials in the table, besides ARX and those that make up the model
CLEARLY = 0.95  # of ARX's error


def comparison(found: "Identification", table: "Readout") -> dict[str, Any]:
    names = () if table.data.frame_shape else table.states  # pixels are too many to list
    trials = [
        {
            "model": trial.recipe.model,
            "options": dict(trial.recipe.options),
            "relative_error": trial.score,
            "free_run_rmse": dict(zip(names, trial.errors, strict=False)),
            "seconds": trial.seconds,
            "chosen": trial is found.chosen,
            "member": trial.is_member,
        }
        for trial in found.trials
    ]
    return {
        "trials": trials,
        "verdict": _verdict(found),
        "skipped": found.skipped,
        "repeatable": found.is_repeatable,
        "fitted_on_all_rows": found.is_refitted,
    }


def _verdict(found: "Identification") -> str:
    chosen, linear, name = found.chosen, found.baseline, found.model.name
    is_pooled = any(trial.is_member for trial in found.trials)
    if linear is None:
        return "ARX cannot be fitted to this data, so there is no comparison."
    if chosen is linear:
        return "ARX wins: no other model that was tried is clearly better. The ARX model is saved."
    if name == "arx":
        return "The ARX model that was asked for is saved."
    if is_pooled and (chosen.score >= CLEARLY * linear.score or linear.score < 1e-5):
        return (
            "ARX wins: no other model that was tried is clearly better. The best are saved as one "
            f"{name} model."
        )
    if chosen.score >= linear.score:
        return f"ARX wins: it is better than this {name}. Consider --model arx."
    return f"{name} has {1 - chosen.score / linear.score:.0%} less error than ARX."


def show(result: dict[str, Any]) -> None:
    if trials := result.get("trials"):
        names = list(trials[0]["free_run_rmse"])[:4]
        others = [own for own in trials[1:] if not (own["chosen"] or own["member"])]
        hidden = sorted(others, key=lambda own: own["relative_error"])[LISTED:]
        print_table(
            ["", "model", "options", "relative error", *(f"RMSE of {n}" for n in names), "seconds"],
            (
                [
                    "*" if trial["chosen"] else "+" if trial["member"] else "",
                    trial["model"],
                    " ".join(f"{name}={value}" for name, value in trial["options"].items()),
                    float(trial["relative_error"]),
                    *(float(trial["free_run_rmse"][name]) for name in names),
                    round(trial["seconds"], 1),
                ]
                for trial in trials
                if not any(trial is own for own in hidden)
            ),
        )
        if any(trial["member"] for trial in trials):
            print(f"\n* pools those marked +, of {len(trials) - 1} candidates. --json lists all.")
        print(f"\n{result['verdict']}")
    if skipped := result.get("skipped"):
        print(f"To keep the budget, it skipped {', '.join(skipped)}.")
    rows = "all rows" if result.get("fitted_on_all_rows", True) else "the first three quarters"
    repeat = "To repeat this fit"
    if not result.get("repeatable", True):
        repeat = "The clock ended this fit, so a repeat may differ"
    print(f"Wrote {result['out']}, fitted on {rows}. {repeat}:\n\n{result['command']}")
