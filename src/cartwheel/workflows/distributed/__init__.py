"""The jobs of the command line on a Dask cluster, whose workers read the files themselves."""
