"""One thing that was noticed in a recording, and how it is told."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

LISTED = 8  # stretches of rows in a message


@dataclass(frozen=True)
class Finding:
    """Something in a recording that bears on the model. `str` words it with its rows.

    Attributes:
        kind: `dropout`, `spike`, `frozen`, `angle`, `collinear`, `excitation`, `missing`,
            `feedback` or `dead time`.
        column: its name, or for an unnamed one its place, as in `state 0` or `action 1`.
        trajectory: None if it concerns all.
        rows: the rows of that trajectory, counted from 0.
        message: what was found and what was done about it, without the place.
        in_validation: whether it is of the validation recordings that `identify` was given.
    """

    kind: str
    column: str
    trajectory: int | None
    rows: tuple[int, ...]
    message: str
    in_validation: bool = False

    def __str__(self) -> str:
        whose = "Validation trajectory" if self.in_validation else "Trajectory"
        place = f"{whose} {self.trajectory}, {numbered('row', self.rows)}: " if self.rows else ""
        return place + self.message


def numbered(word: str, numbers: Sequence[int]) -> str:
    """Such as `lines 3, 7 to 9 and 12`, with only the beginning of a long list."""
    stretches: list[list[int]] = []
    for number in sorted(set(numbers)):
        if stretches and number == stretches[-1][1] + 1:
            stretches[-1][1] = number
        else:
            stretches.append([number, number])
    parts = [f"{a}" if a == b else f"{a} to {b}" for a, b in stretches[:LISTED]]
    if more := sum(b - a + 1 for a, b in stretches[LISTED:]):
        parts.append(f"{more:,} more")
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"{word}{'s' * (len(set(numbers)) > 1)} {listed}"


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Those that differ only in their trajectories and rows, which one message can tell."""
    groups: dict[tuple[str, str, bool], list[Finding]] = {}
    for finding in findings:
        key = finding.column, finding.message, finding.in_validation
        groups.setdefault(key, []).append(finding)
    return [*groups.values()]
