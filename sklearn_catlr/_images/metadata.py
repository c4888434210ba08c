"""Orientation and colour profiles. Bad metadata never costs good pixels."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from PIL import ExifTags, Image, ImageCms

MAX_METADATA_BYTES = 2**25  # of one chunk, once it is unpacked
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_SIGNATURE = b"\xff\xd8\xff"

_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PROFILE_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_JPEG_APPLICATION_MARKERS = {bytes((0xFF, 0xE0 + number)) for number in range(16)}
_XMP_KEYWORD = b"XML:com.adobe.xmp\0"


def uprighting(image: Image.Image) -> Image.Transpose | None:
    """Return the turn that a loaded image needs, if it says so legibly."""
    # Not `exif_transpose`, which also writes every other tag back, and fails on one.
    try:
        return _UPRIGHTING.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow's parser raises whatever the junk leads it to
        return None


@lru_cache(maxsize=8)
def srgb_transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """Return the conversion from an ICC profile, or None if it is unusable."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _PROFILE_MODES[source.profile.xcolor_space]
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except OSError, KeyError, ValueError, ImageCms.PyCMSError:
        return None


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each chunk's name, and the whole chunk."""
    start = len(PNG_SIGNATURE)
    while start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        yield name, data[start : start + length + 12]
        start += length + 12


def _unpack(packed: bytes) -> bytes:
    return zlib.decompressobj().decompress(packed, MAX_METADATA_BYTES)


def _bare_png(data: bytes) -> tuple[bytes, dict[str, bytes]]:
    kept, info = [PNG_SIGNATURE], {}
    for name, chunk in _png_chunks(data):
        body = chunk[8:-4]
        with suppress(zlib.error, IndexError):
            if name in _PNG_PIXEL_CHUNKS:
                kept.append(chunk)
            elif name == b"eXIf":
                info["exif"] = body
            elif name == b"iCCP":
                info["icc_profile"] = _unpack(body.partition(b"\0")[2][1:])
            elif name == b"iTXt" and body.startswith(_XMP_KEYWORD):
                fields = body.removeprefix(_XMP_KEYWORD)
                text = fields[2:].split(b"\0", 2)[2]
                info["xmp"] = _unpack(text) if fields[0] else text
    return b"".join(kept), info


def _jpeg_without_stubs(data: bytes) -> bytes:
    """Drop the application segments that are too short to hold what they announce."""
    kept, start = [data[:2]], 2
    while data[start : start + 2] in _JPEG_APPLICATION_MARKERS:
        length = 2 + int.from_bytes(data[start + 2 : start + 4])
        segment = data[start : start + length]
        if len(segment[4:]) >= (12 if segment[4:].startswith(b"Adobe") else 14):
            kept.append(segment)
        start += length
    return b"".join(kept) + data[start:]


def without_bad_metadata(data: bytes) -> tuple[bytes, dict[str, bytes]]:
    """Return a file that Pillow may accept, and what is lost from its ``info``.

    Pillow refuses a whole file over one part that is damaged or over a megabyte.
    """
    if data.startswith(PNG_SIGNATURE):
        return _bare_png(data)
    return _jpeg_without_stubs(data), {}
