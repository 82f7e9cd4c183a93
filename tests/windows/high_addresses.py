"""Takes up the first 4 GiB of addresses. Under Wine, every Python of the tests imports it.

Windows puts a program's memory above them, where a pointer that is cut to 32 bits fails at once.
Wine starts from the bottom, which would hide that.
"""

import ctypes

RESERVE, NO_ACCESS = 0x2000, 1

allocate = ctypes.WinDLL("kernel32").VirtualAlloc
allocate.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32, ctypes.c_uint32
for size in (1 << 24, 1 << 20):
    for address in range(size, 1 << 32, size):
        allocate(address, size, RESERVE, NO_ACCESS)
