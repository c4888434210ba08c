"""Saying why an image file could not be read."""

from contextlib import suppress
from typing import BinaryIO

from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from .decoding import formats

_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_SAMPLE_FORMATS = {1: "unsigned", 2: "signed", 3: "float"}
_SAVE_AGAIN = "save it as PNG, or as a TIFF of 8 or 16 bits"


def _format_of(head: bytes) -> str | None:
    """Return the format whose signature the file starts with."""
    Image.init()
    for name in formats():
        accepts = Image.OPEN.get(name, (None, None))[1]
        if accepts and accepts(head):
            return name
    return None


def _tiff_layout(file: BinaryIO, head: bytes) -> str | None:
    """Describe a TIFF's pixels, if its header is sound."""
    with suppress(Exception):
        is_big = head[2] == ord("+")
        tags = TiffImagePlugin.ImageFileDirectory_v2(head[: 16 if is_big else 8])
        file.seek(tags.next or 0)
        tags.load(file)
        number = _SAMPLE_FORMATS[tags.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0]]
        return (
            f"{tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)} channels of "
            f"{tags[TiffImagePlugin.BITSPERSAMPLE][0]}-bit {number} values, "
            f"compression {tags.get(TiffImagePlugin.COMPRESSION, 1)}"
        )
    return None


def why_unreadable(file: BinaryIO, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6
        return f"it is past the limit of {limit:.0f} megapixels; shrink it first"
    file.seek(0)
    head = file.read(16)
    name, unopened = _format_of(head), isinstance(error, UnidentifiedImageError)
    if name == "TIFF" and (layout := _tiff_layout(file, head)):
        if unopened:
            return f"Pillow cannot decode this kind of TIFF ({layout}); {_SAVE_AGAIN}"
        return f"Pillow cannot decode this TIFF ({layout}: {error}); {_SAVE_AGAIN}"
    if not unopened:
        return f"{str(error).strip().rstrip('.')}; replace or remove it"
    if head[4:12] in _HEIC_BRANDS and "HEIF" not in formats():
        return 'HEIC needs the heic extra (in a checkout: pip install ".[heic]")'
    if name:
        return f"it is a damaged or unsupported {name} file; replace or remove it"
    return "it is not an image in a known format" if head else "the file is empty"
