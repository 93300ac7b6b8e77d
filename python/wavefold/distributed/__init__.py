"""Jobs on Dask arrays, for one machine or a cluster, and their results in Zarr.

Each function takes the keywords of its namesake, except ``progress``, and returns before anything is read.
These mean something else here:

- ``block``: the largest shape that one task reads, halos included.
- ``memory_limit``, ``gpu_memory_limit``: the bytes that one task may take; by default 2 GB, or
  what blocks three halos wide need.
- ``device``: the workers of one machine divide its GPUs, or those in a list, among them.
- ``threads``: by default the workers of one machine divide its cores among them.
"""

try:
    from ._convolution import convolve
    from ._deconvolution import deconvolve
    from ._matching import Matches, match_template
    from ._offsets import Field, dense_offsets
    from ._ome_zarr import Image, read_ome_zarr, write_ome_zarr
    from ._store import store
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; pip install 'wavefold[distributed]' brings it") from error

__all__ = [
    "Field",
    "Image",
    "Matches",
    "convolve",
    "deconvolve",
    "dense_offsets",
    "match_template",
    "read_ome_zarr",
    "store",
    "write_ome_zarr",
]
