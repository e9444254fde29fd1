"""A table in many files, or in one large one, as partitions that can each be read alone, here or on a Dask worker."""
