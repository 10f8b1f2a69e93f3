"""Users' files and data frames in, trajectories out, in three steps.

1. `formats` hands a file to its reader, which gives a `Table` of typed columns.
2. A `Recording` knows a table's time, episodes and labels, and `timeline` puts its rows in time.
3. `joining` picks the states and actions, and joins the recordings as `Trajectories`.

Nothing is imported here, so that `options` loads at once.
"""
