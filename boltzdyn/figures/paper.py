"""What the fRBM paper reports: Tables I and II of Padiolleau et al. (2020), by (t_N, g)."""

HISTORIES, GAINS = (1, 3, 5), (1, 5, 10)
RULES = {"smccd": "SMcCD", "cd": "CD", "acd": "aCD", "ccd": "cCD"}

STATE_SSE = {
    (1, 1): 637.80, (1, 5): 635.33, (1, 10): 599.51,
    (3, 1): 434.84, (3, 5): 476.12, (3, 10): 417.89,
    (5, 1): 368.34, (5, 5): 390.95, (5, 10): 354.88,
}  # fmt: skip
ACTION_SSE = {
    (1, 1): 1.08, (1, 5): 0.87, (1, 10): 0.91,
    (3, 1): 0.87, (3, 5): 0.45, (3, 10): 0.55,
    (5, 1): 0.91, (5, 5): 0.34, (5, 10): 0.46,
}  # fmt: skip
