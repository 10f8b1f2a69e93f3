"""Public data sets: fetching their files, and cutting them into splits."""
