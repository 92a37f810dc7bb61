"""The executor on Dask distributed."""
