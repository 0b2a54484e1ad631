"""Dask clusters that are closed to other users."""
