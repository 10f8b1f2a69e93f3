"""Tables of numbers in, pictures and typeset tables out."""
