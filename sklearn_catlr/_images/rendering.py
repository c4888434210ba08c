"""From decoded pixels to small, upright sRGB."""

import numpy as np
from PIL import Image, TiffImagePlugin

from .._pixel_range import PixelRanges
from .decoding import Decoded, tiff_tag
from .metadata import srgb_transform, uprighting

Size = tuple[int, int]  # height, width

_WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation
_RANGES_12_BIT = PixelRanges.stated(4095, for_arrays=False)


def states_its_white(image: Image.Image) -> bool:
    return tiff_tag(image, TiffImagePlugin.BITSPERSAMPLE) == 12


def _to_8_bits(
    image: Image.Image, deep: np.ndarray, ranges: PixelRanges
) -> Image.Image:
    """Rescale deep pixels, which Pillow's own conversion clips to white."""
    if states_its_white(image) and not ranges.fixed:
        ranges = _RANGES_12_BIT
    pixels = ranges.to_bytes(deep)
    if tiff_tag(image, TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO:
        pixels = 255 - pixels
    return Image.fromarray(pixels)


def _on_white(image: Image.Image) -> Image.Image:
    image = image.convert("LA") if image.mode == "La" else image
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA"))


def _working_mode(image: Image.Image) -> str:
    """Return the mode that the image's colour profile, if it is apt, describes."""
    if image.mode == "CMYK":
        return "CMYK"
    return "L" if Image.getmodebase(image.mode) == "L" else "RGB"


def render(decoded: Decoded, size: Size, ranges: PixelRanges) -> np.ndarray:
    source, deep, alpha = decoded
    image = source if deep is None else _to_8_bits(source, deep, ranges)
    if alpha is not None:
        image.putalpha(Image.fromarray(alpha))
    profile = source.info.get("icc_profile")
    to_srgb = srgb_transform(profile) if profile and type(profile) is bytes else None
    if to_srgb and to_srgb.input_mode != _working_mode(image):
        to_srgb = None
    if (turn := uprighting(source)) is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:
        image = _on_white(image)
    mode = to_srgb.input_mode if to_srgb else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    small = image.resize(size[::-1], Image.Resampling.BICUBIC)
    return np.asarray(to_srgb.apply(small) if to_srgb else small)
