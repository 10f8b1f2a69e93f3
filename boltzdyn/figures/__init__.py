"""Tables of numbers in, pictures and typeset tables out.

An exhibit is a function from `numbers.Numbers` to a `pictures.Picture` or a `tables.Table`.
"""
