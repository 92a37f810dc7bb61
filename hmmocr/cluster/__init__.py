"""The executor in other processes: on this machine, or on Dask distributed."""
