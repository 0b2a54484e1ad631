"""The grid, lazy layers on it, and the ways to read, align, derive and store them."""
