"""The same models, written with other libraries."""
