"""Heat maps: blue for positive, orange for negative. Images and filters are tiles."""

import base64
import struct
import zlib

import numpy as np

from ...arrays.convert import Array

POSITIVE, NEGATIVE, NOT_FINITE = (47, 127, 209), (224, 112, 40), (209, 36, 47)


def strength(numbers: Array, darkest: float) -> Array:
    """From -1 to 1. The power keeps a hundredth of the darkest just in sight."""
    return np.sign(numbers) * np.minimum(np.abs(numbers) / (darkest or 1), 1) ** 0.7


def tiled(array: Array) -> Array:
    """Any array as (tiles down, tiles across, rows, columns)."""
    array = array.reshape((1,) * (4 - array.ndim) + array.shape)
    return array.reshape(-1, *array.shape[-3:])


def shrunk(tiles: Array, side: int) -> Array:
    """Tiles of at most this many squares a side. Each has the largest of the cells it covers."""
    for axis in (-2, -1):
        bands = np.array_split(tiles, min(side, tiles.shape[axis]), axis)
        picks = [np.take_along_axis(b, np.abs(b).argmax(axis, keepdims=True), axis) for b in bands]
        tiles = np.concatenate(picks, axis)
    return tiles


def image(tiles: Array, darkest: float) -> tuple[str, int, int]:
    """The address, width and height of a see-through PNG: a pixel a cell, and one between tiles."""
    spaced = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1)]).transpose(0, 2, 1, 3)
    flat = spaced.reshape(spaced.shape[0] * spaced.shape[1], -1)[:-1, :-1]
    shades = np.where(np.isfinite(flat), 32 + np.round(32 * strength(flat, darkest)), 65)
    colours = [NEGATIVE] * 32 + [POSITIVE] * 33 + [NOT_FINITE]
    opacity = [round(abs(shade - 32) / 32 * 255) for shade in range(65)] + [255]
    height, width = flat.shape
    chunks = {
        b"IHDR": struct.pack(">2I5B", width, height, 8, 3, 0, 0, 0),
        b"PLTE": bytes(channel for colour in colours for channel in colour),
        b"tRNS": bytes(opacity),
        b"IDAT": zlib.compress(np.pad(shades, [(0, 0), (1, 0)]).astype(np.uint8).tobytes()),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )
    return "data:image/png;base64," + base64.b64encode(png).decode(), width, height
