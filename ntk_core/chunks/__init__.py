"""A table in chunks, which may lie in memory, on disk or on the workers of a Dask cluster."""
