"""What a worker process runs: one side of a comparison, or the check that goes with it.

A side prepares its work, hands one turn of it to `serve`, and returns what it has learned. Peers
are imported where they are used, so that no other thread pool is loaded beside boltzdyn's.
"""
