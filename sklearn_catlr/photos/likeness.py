"""How nearly one photo is a copy of another, judged on small grey sketches.

Two sketches are laid over each other, first roughly and then by an affine fit. Things
of one shape then agree at their outlines, but only copies in their faint details too.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from .._engine.threads import thread_map, threads_allowed

SIDE = 32
FINEST, COARSEST = 0.7, 2.5  # of the details, in pixels of a sketch
FARTHEST_SHIFT, ZOOMS = 5, np.array([0.87, 1, 1.15])
ROUGHLY_ALIKE, SURELY_ALIKE = 0.55, 0.99  # correlations, between which a fit decides
FITTING_STEPS = 4
FAINTEST = 1.0  # in grey levels: fainter details are rounding
AT_ONCE = 256

_CENTRED = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
# Each pixel's row, column and 1, which an affine map multiplies.
_PIXELS = np.array(
    np.broadcast_arrays(_CENTRED[:, None], _CENTRED, 1), np.float32
).reshape(3, -1)
_FADE = np.sqrt(np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2), dtype=np.float32)


def runs(count: int) -> Iterator[slice]:
    return (slice(start, start + AT_ONCE) for start in range(0, count, AT_ONCE))


def sketches_of(pixels: np.ndarray) -> np.ndarray:
    small = [
        Image.fromarray(image).convert("L").resize((SIDE, SIDE)) for image in pixels
    ]
    return np.array(small, np.uint8).reshape(-1, SIDE, SIDE)


def _along_both(matrix: np.ndarray, images: np.ndarray) -> np.ndarray:
    return matrix @ images @ matrix.T


def blur(images: np.ndarray, width: float) -> np.ndarray:
    identity = np.eye(SIDE, dtype=np.float32)
    return _along_both(ndimage.gaussian_filter1d(identity, width, axis=0), images)


def _details(sketches: np.ndarray) -> np.ndarray:
    return blur(sketches, FINEST) - blur(sketches, COARSEST)


def _unit(images: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(images, axis=(1, 2), keepdims=True)
    return images / np.maximum(lengths, FAINTEST)


def spectra(sketches: np.ndarray) -> np.ndarray:
    return fft.rfft2(_unit(_FADE * _details(sketches)))


def _rough_maps(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best zoom and shift of each second sketch, and their correlation."""
    shifts = np.arange(-FARTHEST_SHIFT, FARTHEST_SHIFT + 1)
    still, details, tables = spectra(first).conj(), _details(second), []
    for zoom in ZOOMS:
        sampler = (1 - np.abs(zoom * _CENTRED[:, None] - _CENTRED)).clip(0)
        zoomed = _unit(_FADE * _along_both(sampler.astype(np.float32), details))
        tables.append(fft.irfft2(still * fft.rfft2(zoomed))[:, shifts[:, None], shifts])
    table = np.stack(tables, axis=1)
    flat = table.reshape(len(table), -1)
    which, *places = np.unravel_index(flat.argmax(axis=1), table.shape[1:])
    maps = np.tile(np.eye(2, 3, dtype=np.float32), (len(table), 1, 1))
    maps[:, :, 2] = shifts[np.transpose(places)]
    return maps * ZOOMS[which, None, None].astype(np.float32), flat.max(axis=1)


def _mapped(images: np.ndarray, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the images under these maps, and where they have pixels to show."""
    places = (maps @ _PIXELS + (SIDE - 1) / 2).transpose(1, 0, 2)
    is_inside = ((places >= 0) & (places <= SIDE - 1)).all(axis=0)
    row, column = places.clip(0, SIDE - 1)
    # The images are stacked into one tall one.
    stacked = row + SIDE * np.arange(len(images), dtype=np.float32)[:, None], column
    mapped = ndimage.map_coordinates(images.reshape(-1, SIDE), stacked, order=1)
    return mapped.reshape(images.shape), _FADE * is_inside.reshape(images.shape)


def _fitted(first: np.ndarray, second: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """Refine the maps by Lucas and Kanade's method; return how well details agree."""
    n, still, details = len(first), _unit(_details(first)), _unit(_details(second))
    slopes = np.stack(np.gradient(still, axis=(1, 2)), axis=1).reshape(n, 2, 1, -1)
    effects = (slopes * _PIXELS).reshape(n, 6, -1)
    inverse = np.linalg.inv(effects * _FADE.ravel() @ effects.mT + 1e-4 * np.eye(6))
    for _ in range(FITTING_STEPS):
        moved, weights = _mapped(details, maps)
        errors = (weights * (still - moved)).reshape(n, -1, 1)
        maps = maps + (inverse @ (effects @ errors)).reshape(n, 2, 3).astype(np.float32)
    moved, weights = _mapped(second.astype(np.float32), maps)

    def textures(sketches: np.ndarray) -> np.ndarray:
        fine = blur(sketches, FINEST) - blur(sketches, 2 * FINEST)
        return _unit(
            weights * fine / np.sqrt(blur(fine**2, 2 * FINEST) + FAINTEST**2 / 4)
        )

    return (textures(first) * textures(moved)).sum(axis=(1, 2))


def likeness(sketches: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a correlation for each pair of sketches, or 0 if it is far off."""
    found, parts = np.zeros(len(first)), list(runs(len(first)))

    def fill(own: list[slice]) -> None:
        for run in own:
            a, b = sketches[first[run]], sketches[second[run]]
            maps, rough = _rough_maps(a, b)
            if (near := (rough > ROUGHLY_ALIKE) & (rough <= SURELY_ALIKE)).any():
                found[run][near] = _fitted(a[near], b[near], maps[near])
            # A blurred photo has no faint details, but for the noise of its rounding.
            found[run] = np.where(rough > SURELY_ALIKE, rough, found[run])

    n_threads = max(1, min(threads_allowed(), len(parts)))
    with thread_map(n_threads) as each:
        list(each(fill, [parts[start::n_threads] for start in range(n_threads)]))
    return found
