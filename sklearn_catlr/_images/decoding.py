"""From an image file to its pixels at their full depth, mending what Pillow misses."""

import io
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin

from .metadata import JPEG_SIGNATURE, PNG_SIGNATURE, without_bad_metadata

Source = str | os.PathLike[str] | Image.Image

# Pillow knows many more, one of which (EPS) runs an outside program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")
_SUBBYTE_GREY = {"L;2": 85, "L;4": 17}
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_DEEP_COLOUR = ("RGB;16", "RGBA;16", "RGBX;16", "R;16")  # the last is in planes


class Decoded(NamedTuple):
    image: Image.Image
    deep: np.ndarray | None = None  # the values, if they have more than 8 bits
    alpha: np.ndarray | None = None  # their opacity, as uint8


@cache
def formats() -> tuple[str, ...]:
    if find_spec("pillow_heif") is None:
        return _FORMATS
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def tiff_tag(image: Image.Image, tag: int) -> object:
    """Return a tag's first value, or None if it is absent or the image is no TIFF."""
    value = getattr(image, "tag_v2", {}).get(tag)
    return value[0] if isinstance(value, tuple) and value else value


def _stored_as(image: Image.Image) -> str:
    """Return Pillow's name for the layout in the file, if it is not yet decoded."""
    tiles = getattr(image, "tile", None)
    arguments = tiles[0].args if tiles else None
    return str(
        arguments[0] if isinstance(arguments, tuple) and arguments else arguments
    )


def _has_deep_colour(image: Image.Image) -> bool:
    return _stored_as(image)[:-1] in _DEEP_COLOUR


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def load(image: Image.Image) -> None:
    """Decode in place, with a PNG's colour key on the scale of its pixels."""
    stored_as, key = _stored_as(image), image.info.get("transparency")
    if stored_as == "R" and tiff_tag(image, TiffImagePlugin.BITSPERSAMPLE) != 8:
        raise ValueError(
            "this Pillow scrambles TIFFs of 16-bit colour in separate planes"
        )
    if isinstance(image, ImageFile.ImageFile):
        # Given a name, Pillow maps the file, and scrambles a sideways TIFF.
        name, image.filename = image.filename, ""
        try:
            image.load()
        finally:
            image.filename = name
    else:
        image.load()
    if key is None:
        return
    if stored_as == "RGB;16B":
        image.info["transparency"] = tuple(channel >> 8 for channel in key)
    elif stored_as in _SUBBYTE_GREY and key * _SUBBYTE_GREY[stored_as] <= 255:
        image.info["transparency"] = key * _SUBBYTE_GREY[stored_as]


def _low_bytes(image: ImageFile.ImageFile) -> np.ndarray:
    """Return the half of 16-bit colour that Pillow drops, by misnaming its order."""

    def swapped(arguments: tuple[object, ...] | str | None) -> tuple[object, ...] | str:
        if isinstance(arguments, tuple):
            return swapped(str(arguments[0])), *arguments[1:]
        return str(arguments)[:-1] + _OTHER_BYTE_ORDER[str(arguments)[-1]]

    image.tile = [tile._replace(args=swapped(tile.args)) for tile in image.tile]
    return np.asarray(image)[..., :3]


def decode_image(image: Image.Image) -> Decoded:
    load(image)
    if not _is_deep_grey(image):
        return Decoded(image)
    values = np.asarray(image)
    is_16_bit = image.format == "PPM" and image.mode == "I"
    values = values.astype(np.uint16) if is_16_bit else values
    if "transparency" not in image.info:
        return Decoded(image, values)
    opaque = values != image.info["transparency"]
    return Decoded(image, values * opaque, opaque * np.uint8(255))


def _decode(opener: Callable[[], ImageFile.ImageFile], side: int) -> Decoded:
    image = opener()
    if _has_deep_colour(image):
        load(image)
        high = np.asarray(image)[..., :3].astype(np.uint16)
        values = high << 8 | _low_bytes(opener())
        if not image.has_transparency_data:
            return Decoded(image, values)
        alpha = np.asarray(image.convert("RGBA"))[..., 3]
        values[alpha == 0] = 0  # what is not seen says nothing of the range
        return Decoded(image, values, alpha)
    # A JPEG can be decoded at down to 1/8 scale. Twice the size that we need leaves
    # the resize enough to filter; a square suits any orientation.
    image.draft("RGB", (2 * side, 2 * side))
    return decode_image(image)


def decode_file(file: BinaryIO, side: int) -> Decoded:
    """Decode an image that will be shrunk to at most ``side`` pixels a side."""
    try:
        return _decode(partial(Image.open, file, formats=formats()), side)
    except OSError, ValueError, SyntaxError:
        file.seek(0)
        if not file.read(8).startswith((PNG_SIGNATURE, JPEG_SIGNATURE)):
            raise
    file.seek(0)
    bare, info = without_bad_metadata(file.read())
    decoded = _decode(partial(Image.open, io.BytesIO(bare), formats=formats()), side)
    decoded.image.info.update(info.items())
    return decoded


def may_be_deep(file: BinaryIO) -> bool:
    """Tell from its first bytes whether an image may have more than 8 bits."""
    head = file.read(25)
    if head.startswith(PNG_SIGNATURE):
        return head[24:] == b"\x10"
    if not head.startswith((b"II", b"MM", b"P")):
        return False
    image = Image.open(file, formats=formats())
    return _is_deep_grey(image) or _has_deep_colour(image)
