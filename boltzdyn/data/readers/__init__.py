"""Users' files in, trajectories out, and results back beside the rows that they belong to.

`formats` hands a file to its reader, which returns a `Sheet` of named columns as they are
written. `roles`, `numbers` and `dates` say what the columns mean, `timeline` puts the rows in
time, and `table` joins it all. Nothing is imported here, so that `options` loads at once.
"""
