"""Reading and writing images, datasets and models."""

from .._images.reader import read_images
from ._dataset import ImageDataset
from ._folder import load_image_folder
from ._load_h5 import load_h5
from ._model import load_model, save_model
from ._save_h5 import save_h5

__all__ = [
    "ImageDataset",
    "load_h5",
    "load_image_folder",
    "load_model",
    "read_images",
    "save_h5",
    "save_model",
]
