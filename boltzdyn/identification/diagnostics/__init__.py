"""What is wrong with a recording, found before a model learns from it."""

from boltzdyn.identification.diagnostics.findings import Finding
from boltzdyn.identification.diagnostics.screening import Screening, screen

__all__ = ["Finding", "Screening", "screen"]
