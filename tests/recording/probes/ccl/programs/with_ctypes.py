"""with_ctypes.py LIBRARY: calls it as vLLM's wrapper does."""

import ctypes
import sys


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 128)]


library = ctypes.CDLL(sys.argv[1])
unique_id, comm = UniqueId(), ctypes.c_void_p()
assert library.ncclGetUniqueId(ctypes.byref(unique_id)) == 0
assert library.ncclCommInitRank(ctypes.byref(comm), 4, unique_id, 3) == 0
assert library.ncclAllGather(None, None, ctypes.c_size_t(10), 7, comm, None) == 0
assert library.ncclCommDestroy(comm) == 0
