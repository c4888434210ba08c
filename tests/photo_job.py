"""What the tests of the photo job share."""

from itertools import product

import numpy as np
from sklearn.datasets import load_sample_images

QUICK = ("--size", 16, "--alpha", 1)


def cells(out, first):
    return [
        line.split()[1:] for line in out.splitlines() if line.startswith(f"{first} ")
    ]


def files_in(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes()
        for p in folder.rglob("*")
        if p.is_file()
    }


def scenes(count, seed=0):
    """Different parts of two real photos."""
    rng, photos = np.random.default_rng(seed), load_sample_images().images
    corners = product(photos, (130, 230, 330), range(0, 540, 90))
    crops = [photo[y : y + 90, x : x + 90] for photo, y, x in corners]
    crops = [c for c in crops if np.abs(np.diff(c / 1, axis=0)).mean() > 2]  # not blank
    crops += [crop[::-1] for crop in crops]
    assert len(crops) >= count
    return [crops[i] for i in rng.permutation(len(crops))[:count]]
