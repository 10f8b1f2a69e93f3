"""What differs between operating systems."""

import sys

from boltzdyn.errors import BoltzdynError


def require_posix(what: str) -> None:
    """Studies run their jobs in a POSIX shell, under POSIX locks."""
    if sys.platform == "win32":
        raise BoltzdynError(f"{what} needs POSIX, as Linux has. On Windows, run it in WSL.")
