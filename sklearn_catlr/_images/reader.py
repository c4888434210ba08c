"""The one way from image files or PIL images to an array of RGB pixels."""

import os
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral

import numpy as np
from PIL import Image

from .._engine.threads import Workers, cores
from .._pixel_range import PixelRanges, Survey
from .._support.advice import prefixed
from .._support.guards import check_number
from .decoding import (
    Decoded,
    Source,
    decode_file,
    decode_image,
    formats,
    load,
    may_be_deep,
)
from .diagnosis import why_unreadable
from .rendering import Size, render, states_its_white

DEFAULT_SIZE = (64, 64)
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp"}
    | {".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".pbm", ".pgm", ".ppm"}
)
LONGEST_RUN = 16  # images that a thread takes at a time
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)
_loading = threading.Lock()  # the threads of a search are given the same unread images


def check_size(size: object) -> Size:
    """Return (height, width) from such a pair, or from the side of a square."""
    sides = tuple(size) if isinstance(size, Iterable) else (size, size)
    if len(sides) != 2 or not all(
        isinstance(side, Integral) and not isinstance(side, bool) and int(side) > 0
        for side in sides
    ):
        raise ValueError(f"size must be (height, width) in pixels, got {size!r}.")
    return int(sides[0]), int(sides[1])


@contextmanager
def _quiet_pillow() -> Iterator[None]:
    """Ignore its warnings: of bad metadata, and of sizes that phones exceed.

    `catch_warnings` swaps the whole list of filters, so two threads would leak one.
    """
    filters: list[object] = warnings.filters  # type: ignore[assignment]
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    finally:
        with suppress(ValueError):  # another thread has reset the filters
            filters.remove(_IGNORE_PILLOW)


def _for_each[Result](
    function: Callable[[int], Result], indices: Sequence[int]
) -> list[Result]:
    """Return the function's result for each index, computed on several threads."""
    formats()
    n_threads = min(cores(), len(indices))
    with _quiet_pillow():
        if n_threads <= 1:
            return list(map(function, indices))
        step = max(1, min(LONGEST_RUN, len(indices) // (8 * n_threads)))
        with Workers(n_threads) as workers:
            runs = [
                workers.start(list, map(function, indices[start : start + step]))
                for start in range(0, len(indices), step)
            ]
            return [result for wait in runs for result in wait()]


def _load_pil_images(sources: Sequence[Source]) -> None:
    """Decode them now, and not on the threads, as one may be listed twice."""
    with _quiet_pillow():
        for index, source in enumerate(sources):
            if isinstance(source, Image.Image):
                try:
                    with _loading:
                        load(source)
                except Exception as error:
                    message = f"Image {index} is closed or damaged ({error})."
                    raise ValueError(message) from error
            elif not isinstance(source, str | os.PathLike):
                raise TypeError(
                    f"Item {index} is no path or PIL image: {type(source)}."
                )


def _decode(source: Source, side: int) -> Decoded:
    if isinstance(source, Image.Image):
        return decode_image(source)
    with open(source, "rb") as file:
        try:
            return decode_file(file, side)
        except MemoryError:
            raise
        except Exception as error:  # each of Pillow's codecs has errors of its own
            reason = why_unreadable(file, error)
    raise ValueError(f"Cannot read {os.fspath(source)}: {reason}.")


@contextmanager
def _naming(source: Source, index: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        name = f"image {index}" if isinstance(source, Image.Image) else source
        raise ValueError(prefixed(f"Cannot read {name}.", error)) from None


def _survey(decoded: Decoded) -> Survey | None:
    if decoded.deep is None or states_its_white(decoded.image):
        return None
    return Survey.of(decoded.deep[None])


def survey_images(sources: Sequence[Source]) -> list[Survey | None]:
    """Survey the images of over 8 bits. Bad ones are left for their reading to name."""

    def is_candidate(source: Source) -> bool:
        if isinstance(source, Image.Image):
            return True
        with suppress(Exception), open(source, "rb") as file:
            return may_be_deep(file)
        return False

    def survey(index: int) -> Survey | None:
        with suppress(ValueError):
            return _survey(_decode(candidates[index], 1))
        return None

    _load_pil_images(sources)
    with _quiet_pillow():
        candidates = list(filter(is_candidate, sources))
    return _for_each(survey, range(len(candidates)))


def ranges_of(sources: Sequence[Source], scale: float | str) -> PixelRanges:
    """Return the white of a set of files: the one stated, or the one that they fill."""
    check_number("scale", scale, auto=True)
    if isinstance(scale, str):
        return PixelRanges.learn(survey_images(sources))
    return PixelRanges.stated(scale, for_arrays=False)


def read_in_range(
    sources: Sequence[Source],
    size: Size,
    ranges: PixelRanges,
    failures: dict[int, Exception] | None = None,
) -> np.ndarray:
    """Read as `read_images` does, with a white that is known already.

    Given ``failures``, a file that cannot be read is noted there, and left black.
    """
    _load_pil_images(sources)
    images = np.zeros((len(sources), *size, 3), np.uint8)

    def fill(index: int) -> None:
        try:
            decoded = _decode(sources[index], max(size))
            with _naming(sources[index], index):
                images[index] = render(decoded, size, ranges)
        except (ValueError, OSError) as error:
            if failures is None:
                raise
            failures[index] = error.with_traceback(None)

    _for_each(fill, range(len(sources)))
    return images


def read_images(
    paths: Iterable[Source],
    size: Size | int = DEFAULT_SIZE,
    *,
    scale: float | str = "auto",
) -> np.ndarray:
    """Read photos into one array, on several threads.

    Each is turned upright, laid on white if it is transparent, resized without
    cropping and converted to 8-bit sRGB. Of an animation, the first frame is read.

    Parameters
    ----------
    paths : iterable of paths or PIL images
        JPEG, PNG, GIF, BMP, TIFF, WebP, AVIF or PNM; HEIC with the ``heic`` extra.
    size : (height, width) or int, default=(64, 64)
        The size of the result.
    scale : float or "auto", default="auto"
        The value of white in images of more than 8 bits, such as 4095 for a 12-bit
        camera. ``"auto"`` is whichever of 1, 255 and 65535 they fill between them.

    Returns
    -------
    images : ndarray of shape (n_images, height, width, 3), uint8

    Raises
    ------
    ValueError
        If a file is damaged, is no image, or has more than 179 megapixels, or if the
        value of white is unclear.
    """
    if isinstance(paths, str | os.PathLike | Image.Image):
        raise TypeError("Expected a list of images, got a single one: pass [image].")
    sources, shape = list(paths), check_size(size)
    return read_in_range(sources, shape, ranges_of(sources, scale))
