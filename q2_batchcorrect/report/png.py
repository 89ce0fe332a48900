"""Write a PNG without row filters.

Filters suit photographs. Pillow always tries them, which for a plot takes three times as long and gives a larger file.
"""

import struct
import zlib

import numpy as np

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BITS = 8
_RGB = 2
_PER_METRE = 1
_METRES_IN_AN_INCH = 0.0254


def encode(pixels: np.ndarray, dpi: int) -> bytes:
    """`pixels` has rows, columns, and bytes of red, green and blue. Any fourth byte is left out."""
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each starts with 0, for no filter.
    for channel in range(3):
        rows[:, 1 + channel :: 3] = pixels[:, :, channel]
    density = round(dpi / _METRES_IN_AN_INCH)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, _BITS, _RGB),
        b"pHYs": struct.pack(">IIB", density, density, _PER_METRE),
        b"IDAT": zlib.compress(rows.tobytes(), 3),
        b"IEND": b"",
    }
    return _SIGNATURE + b"".join(_chunk(kind, content) for kind, content in chunks.items())


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
