"""The cells that a spreadsheet would evaluate: those that match `FORMULA` and are no number."""

FORMULA = r"^\s*[-=+@＝＋－＠]|^[\t\r]"
SIGNED_NUMBER = r"^[-+][\d.,]+(?:[eE][-+]?\d+)?$"
