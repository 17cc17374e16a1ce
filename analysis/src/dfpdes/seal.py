"""The seal at the end of a results file. It covers the heaps of text, which HDF5's own checksums leave out.

app/store/seal.h gives its layout.
"""

import enum
import os
import struct
import zlib
from typing import BinaryIO

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"

_MAGIC = b"DFPSEAL1"
_END = struct.Struct("<QII8s")
_EXTENT = struct.Struct("<QQ")
_SUPERBLOCK = struct.Struct("<8xB19xQ")  # Its version and, from version 2 on, the length of the file.


class Seal(enum.Enum):
    INTACT = enum.auto()
    ABSENT = enum.auto()  # The file is of 0.3.0 or earlier, or another program has written to it.
    BROKEN = enum.auto()
    CUT = enum.auto()


def _heaps_are_whole(stream: BinaryIO, before: int, heaps: int, expected: int) -> bool:
    start = before - heaps * _EXTENT.size
    if start < 0:
        return False
    stream.seek(start)
    checksum = 0
    for offset, length in _EXTENT.iter_unpack(stream.read(heaps * _EXTENT.size)):
        if offset + length > start:
            return False
        stream.seek(offset)
        checksum = zlib.crc32(stream.read(length), checksum)
    return checksum == expected


def check(stream: BinaryIO) -> Seal:
    """The state of a file that begins as HDF5. Only its heaps are read."""
    size = stream.seek(0, os.SEEK_END)
    if size < _SUPERBLOCK.size + _END.size:
        return Seal.CUT
    stream.seek(size - _END.size)
    heaps, checksum, _, magic = _END.unpack(stream.read(_END.size))
    if magic == _MAGIC:
        return Seal.INTACT if _heaps_are_whole(stream, size - _END.size, heaps, checksum) else Seal.BROKEN
    stream.seek(0)
    version, length = _SUPERBLOCK.unpack(stream.read(_SUPERBLOCK.size))
    return Seal.ABSENT if version < 2 or length == size else Seal.CUT
