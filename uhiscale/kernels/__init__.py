"""Compiled loops: NumPy in, NumPy out. They know no file, CRS or scheduler."""
