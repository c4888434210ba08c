"""Images to the features of a pretrained network."""

import os
from math import prod

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._images.batches import (
    Batch,
    Images,
    as_batch,
    refuse_lone_image,
    to_rgb,
)
from .._images.reader import check_size
from .._images.transformer import ImageTransformer
from .._support.arrays import is_dask
from .._support.bars import in_batches
from .._support.extras import require
from .._support.guards import check_number
from .._support.memory import batch_length
from .checkpoint import exact_revision
from .network import Network, load_network

DEFAULT_MODEL = "facebook/dinov2-small"
DEFAULT_MODEL_SIZE = (168, 168)  # chosen by `benchmarks/embedding.py`
BYTES_A_PIXEL = 12  # of the network's float32 input


class ImageEmbedder(ImageTransformer):
    """Turn images into the pooled features of a pretrained network.

    It takes what `ImageFlattener` takes, except flat rows, and images may differ in
    size. It needs the ``embed`` extra. The network is not trained further, is loaded
    once a process, and is never part of a clone, a pickle or a model file.

    Parameters
    ----------
    model : str or path, default="facebook/dinov2-small"
        A Hugging Face name or a local folder. Only safetensors weights are loaded, and
        no code from the model's repository runs.
    revision : str, default=None
        A branch, tag or commit on the hub. None is the main branch.
    size : (height, width), int or "auto", default="auto"
        What images are resized to, without cropping. ``"auto"`` is 168 x 168 for the
        default model, and any other model's own resolution.
    scale : float or "auto", default="auto"
        The value of white, as in `ImageFlattener`.
    batch_size : int, default=16
        How many images are in memory at once, at most.
    device : str, default=None
        A PyTorch device. None is a GPU if there is one, else the CPU.
    verbose : bool, default=True
        Whether to draw a progress bar, in a terminal or a notebook.

    Attributes
    ----------
    revision_ : str
        The hub commit, or a digest of the folder's weights and settings, that
        ``transform`` uses.
    size_ : tuple of int
        The size at which images reach the network.
    n_features_out_ : int
        The number of features.
    """

    _own_recipe = False  # what an embedder that was stored without it was fitted with

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        size: tuple[int, int] | int | str = "auto",
        scale: float | str = "auto",
        batch_size: int = 16,
        device: str | None = None,
        verbose: bool = True,
    ) -> None:
        self.model = model
        self.revision = revision
        self.size = size
        self.scale = scale
        self.batch_size = batch_size
        self.device = device
        self.verbose = verbose

    def _network(self) -> Network:
        name = os.fspath(self.model)
        if exact_revision(name, self.revision_) != self.revision_:
            raise ValueError(
                f"The weights or settings in {name} are not those that this was fitted "
                "with. Restore them, or fit again."
            )
        return load_network(name, self.revision_, self.device)

    def _fit(self, X: Images, batch: Batch) -> None:
        check_number("batch_size", self.batch_size, whole=True)
        size = None if self.size == "auto" else check_size(self.size)
        require("transformers", "embed")  # before anything is downloaded
        name = os.fspath(self.model)
        self.revision_ = exact_revision(
            name, None if os.path.isdir(name) else self.revision
        )
        network = self._network()
        usual = (
            DEFAULT_MODEL_SIZE if self.model == DEFAULT_MODEL else network.own_size()
        )
        self.size_, self._own_recipe = size or usual, True
        self.n_features_out_ = network(np.zeros((1, *self.size_, 3), np.uint8)).size

    def transform(self, X: Images) -> np.ndarray:
        """Embed the images, a batch at a time.

        Parameters
        ----------
        X : array of shape (n_images, ...), or list of arrays, PIL images or paths

        Returns
        -------
        features : ndarray of shape (n_images, n_features_out_), float32
        """
        check_is_fitted(self)
        images, network = as_batch(X), self._network()
        refuse_lone_image(images)
        features = np.empty((len(images), self.n_features_out_), np.float32)
        start = 0
        step = batch_length(BYTES_A_PIXEL * prod(self.size_), self.batch_size)
        for batch in in_batches(images, step, "Embedding", self.verbose):
            batch = batch.compute() if is_dask(batch) else batch
            pixels = to_rgb(batch, self.size_, self._ranges)
            features[start : start + len(batch)] = network(pixels, self._own_recipe)
            start += len(batch)
        return features

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return ``embedding_0``, ``embedding_1`` and so on.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of str objects
        """
        check_is_fitted(self)
        return np.array([f"embedding_{i}" for i in range(self.n_features_out_)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
