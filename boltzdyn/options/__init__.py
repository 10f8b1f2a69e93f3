"""Every option of a model or a learning rule, with its default and its limits.

Studies are checked and planned from these classes, so this package imports nothing heavy.
"""
