"""The image workload under rayrig, Dask distributed and a multiprocessing pool."""
