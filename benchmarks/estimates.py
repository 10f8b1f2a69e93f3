"""Compare the estimates of jobs' times with the published records, and fit their rates again."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from boltzdyn.provenance.lineage import read_lineage
from boltzdyn.studies import costs, sizes
from boltzdyn.studies.jobs import Job

PUBLISHED = Path(__file__).resolve().parents[1] / "results" / "published"


def recorded(study: Path) -> tuple[dict[str, Job], dict[str, float]]:
    """A study's stored jobs and the seconds that each took, by key."""
    records = read_lineage(study / "lineage.json")
    jobs = {
        key: Job(own.stage, own.parameters, {r: [*p] for r, p in own.inputs.items()})
        for key, own in records.items()
    }
    return jobs, {key: own.seconds for key, own in records.items()}


def fitted(amounts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Rates by Poisson regression, which gets the total right and heeds short jobs too."""
    scale = amounts.max(axis=0).clip(1)
    expected = seconds
    for _ in range(30):
        weights = 1 / np.sqrt(expected + 0.1)
        rates = nnls(amounts / scale * weights[:, None], seconds * weights)[0] / scale
        expected = (expected + amounts @ rates) / 2
    return np.asarray(rates)


def main() -> None:
    samples: dict[tuple[str, str], dict[str, tuple[float, ...]]] = defaultdict(dict)
    ratios = []
    for study in sorted(path.parent for path in PUBLISHED.glob("*/lineage.json")):
        jobs, seconds = recorded(study)
        expected = {
            k: costs.cost(job, jobs).seconds - costs.START_SECONDS for k, job in jobs.items()
        }
        took, said = sum(seconds.values()), sum(expected.values())
        print(f"{study.name}: {took:.0f} s recorded, {said:.0f} s estimated ({said / took:.2f})")
        for key, job in jobs.items():
            if job.stage in ("train", "evaluate"):
                ratios.append(max(expected[key] / seconds[key], seconds[key] / expected[key]))
                given, *others = sizes.settings(job, jobs)
                if not others:
                    work = costs.work(job.stage, given, costs.data_of(job, jobs))
                    samples[job.stage, costs.kind(given)][key] = (seconds[key], 1, *work)
    half, most, worst = np.quantile(ratios, [0.5, 0.9, 1])
    print(
        f"Of {len(ratios)} trainings and evaluations, half are within a factor of {half:.1f}, "
        f"nine in ten within {most:.1f}, and all within {worst:.0f}.\n\nThe rates that fit best:"
    )
    for name, rows in sorted(samples.items()):
        table = np.array([*rows.values()], float)
        print(f"    {name}: ({', '.join(f'{r:.2g}' for r in fitted(table[:, 1:], table[:, 0]))}),")


if __name__ == "__main__":
    main()
