"""array-api-strict's devices, which stand in for a GPU."""

import array_api_strict as strict
import numpy as np

SECOND, NO_FLOAT64 = strict.Device("device1"), strict.Device("no_float64")


def on_second(array):
    return strict.asarray(array, device=SECOND)


def read(array, like=None):
    if like is not None:
        assert (type(array), array.device) == (type(like), like.device)
    return np.from_dlpack(array, device="cpu")
