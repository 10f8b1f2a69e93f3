"""One module a stage, each with a function `run(task)`.

A job's key hashes its stage's module and all that this imports, so a stage imports only what it
needs: a change to a plot then retrains nothing, and a change to a kernel renders no new frames.
"""
