"""What the embedder needs of a network, and which runtime gives it."""

from functools import cache
from typing import Protocol

import numpy as np

from .._images.rendering import Size
from .checkpoint import Checkpoint
from .dinov2 import is_served
from .on_onnx import OnnxNetwork
from .on_torch import TorchNetwork


class Network(Protocol):
    runtime: str  # with its version and its device

    def own_size(self) -> Size:
        """Return the size to which the model's processor brings a square photo."""

    def n_features(self, size: Size) -> int: ...

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Return float32 features of (n, height, width, 3) uint8 images."""


def is_cpu(device: str | None) -> bool:
    return device is None or str(device) == "cpu"


@cache
def load_network(
    checkpoint: Checkpoint, device: str | None, precision: str, own_recipe: bool
) -> Network:
    """Without the model's ``own_recipe``, it gives the features of model format 1."""
    if is_cpu(device) and is_served(checkpoint):
        return OnnxNetwork(checkpoint, precision == "int8", own_recipe)
    if precision == "int8":
        raise ValueError('int8 is for DINOv2 on the CPU. Fit with precision="float32".')
    return TorchNetwork(checkpoint, device, own_recipe)
