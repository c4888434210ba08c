"""The one way from an image file or a PIL image to RGB pixels."""

import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np
from joblib import cpu_count
from PIL import Image, ImageOps, UnidentifiedImageError

Source = str | os.PathLike[str] | Image.Image
Size = tuple[int, int]

DEFAULT_SIZE = (64, 64)
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp"}
    | {".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".pbm", ".pgm", ".ppm"}
)
# Pillow knows many more, one of which (EPS) runs an outside program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_SUBBYTE_GREY = {"L;2": 85, "L;4": 17}


def check_size(size: Any) -> Size:
    """Return (height, width) from such a pair, or from the side of a square."""
    sides = tuple(size) if np.iterable(size) else (size, size)
    if len(sides) != 2 or not all(
        isinstance(side, Integral) and not isinstance(side, bool) and int(side) > 0
        for side in sides
    ):
        raise ValueError(f"size must be (height, width) in pixels, got {size!r}.")
    return int(sides[0]), int(sides[1])


@cache
def _formats() -> tuple[str, ...]:
    if find_spec("pillow_heif") is None:
        return _FORMATS
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def _load(image: Any) -> Image.Image:
    """Decode, with a PNG's colour key on the scale that its pixels will have."""
    key = image.info.get("transparency")
    if key is None or not getattr(image, "tile", None):
        image.load()
        return image
    stored_as = image.tile[0].args
    image.load()
    if stored_as == "RGB;16B":
        image.info["transparency"] = tuple(channel >> 8 for channel in key)
    elif stored_as in _SUBBYTE_GREY and key * _SUBBYTE_GREY[stored_as] <= 255:
        image.info["transparency"] = key * _SUBBYTE_GREY[stored_as]
    return image


def _grey_to_8_bits(image: Image.Image, is_16_bit: bool) -> Image.Image:
    """Rescale deep grey, which Pillow's own conversion clips to white."""
    values = np.asarray(image)
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= 65535:
        raise ValueError(f"its values run from {low} to {high}, outside 0..65535")
    white = 65535 if is_16_bit or high > 255 else 255
    if image.mode == "F" and high <= 1:
        white = 1
    grey = np.rint(values * np.float32(255 / white)).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _to_rgb(source: Image.Image, size: Size) -> np.ndarray:
    image = ImageOps.exif_transpose(_load(source))
    if image.mode.startswith(("I", "F")):
        image = _grey_to_8_bits(image, ";16" in image.mode or source.format == "PPM")
    if image.has_transparency_data:
        image = image.convert("LA") if image.mode == "La" else image
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image.resize(size[::-1], Image.Resampling.BICUBIC))


def _why_unidentified(path: Any) -> str:
    with open(path, "rb") as file:
        head = file.read(12)
    if head[4:] in _HEIC_BRANDS and "HEIF" not in _formats():
        return 'HEIC needs the heic extra (in a checkout: pip install ".[heic]")'
    return "it is not an image in a known format" if head else "the file is empty"


def _read(source: Source, size: Size) -> np.ndarray:
    if isinstance(source, Image.Image):
        return _to_rgb(source, size)
    try:
        with Image.open(source, formats=_formats()) as image:
            # A JPEG can be decoded at down to 1/8 scale. Twice the size that we need
            # leaves the resize enough to filter; a square suits any orientation.
            image.draft("RGB", (2 * max(size),) * 2)
            return _to_rgb(image, size)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except UnidentifiedImageError:
        reason = _why_unidentified(source)
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6
        reason = f"it is past the limit of {limit:.0f} megapixels; shrink it first"
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = f"{str(error).strip()}; replace or remove it"
    raise ValueError(f"Cannot read {os.fspath(source)}: {reason}.")


def read_images(paths: Iterable[Source], size: Size | int = DEFAULT_SIZE) -> np.ndarray:
    """Read photos into one array, on several threads.

    Each is turned upright, laid on white if it is transparent, converted to 8-bit RGB
    and resized without cropping. Of an animation, the first frame is read.

    Parameters
    ----------
    paths : iterable of paths or PIL images
        JPEG, PNG, GIF, BMP, TIFF, WebP, AVIF or PNM; HEIC with the ``heic`` extra.
    size : (height, width) or int, default=(64, 64)
        The size of the result.

    Returns
    -------
    images : ndarray of shape (n_images, height, width, 3), uint8

    Raises
    ------
    ValueError
        If a file is damaged, is no image, or has more than 179 megapixels.
    """
    if isinstance(paths, str | os.PathLike | Image.Image):
        raise TypeError("Expected a list of images, got a single one: pass [image].")
    sources, shape = list(paths), check_size(size)
    images = np.empty((len(sources), *shape, 3), np.uint8)
    for index, source in enumerate(sources):
        if isinstance(source, Image.Image):
            try:
                _load(source)  # not on the threads, as one image may be listed twice
            except (AssertionError, OSError, ValueError) as error:
                raise ValueError(f"Image {index} is closed or damaged.") from error
        elif not isinstance(source, str | os.PathLike):
            raise TypeError(f"Item {index} is no path or PIL image: {type(source)}.")
    _formats()

    def fill(indices: range) -> None:
        for index in indices:
            images[index] = _read(sources[index], shape)

    n_threads = min(cpu_count(), len(sources)) if len(sources) > 1 else 1
    run = max(1, min(16, len(sources) // (8 * n_threads)))
    runs = [range(len(sources))[i : i + run] for i in range(0, len(sources), run)]
    with warnings.catch_warnings(), ThreadPoolExecutor(n_threads) as pool:
        # Pillow warns from 89 megapixels, which phones exceed, and refuses from 179.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        list((pool.map if n_threads > 1 else map)(fill, runs))
    return images
