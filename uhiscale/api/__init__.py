"""The public functions on xarray objects: lazy on Dask arrays, immediate on NumPy ones."""
