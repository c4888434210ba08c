"""Images to the features of a pretrained network."""

import os
from contextlib import closing, nullcontext
from functools import partial
from math import prod

import numpy as np
import PIL
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._images.batches import Batch, Images, as_batch, refuse_lone_image, to_rgb
from .._images.reader import check_size
from .._images.transformer import ImageTransformer
from .._support.bars import in_batches
from .._support.extras import require
from .._support.graph import Graph
from .._support.guards import check_number
from .._support.memory import batch_length
from .batches import embed_batches
from .cache import FeatureCache
from .checkpoint import Checkpoint, exact_revision
from .dinov2 import is_served
from .familiar import Familiar
from .network import Network, is_cpu, load_network
from .on_onnx import OnnxNetwork

DEFAULT_MODEL = "facebook/dinov2-small"
DEFAULT_COMMIT = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
DEFAULT_MODEL_SIZE = (168, 168)  # chosen by `benchmarks/embedding.py`
BYTES_A_PIXEL = 12  # of the network's float32 input
PRECISIONS = ("auto", "int8", "float32")
RECIPE_VERSION = 1  # raise it when a change here or in the reader alters any features


class ImageEmbedder(ImageTransformer):
    """Turn images into the pooled features of a pretrained network.

    It takes what `ImageFlattener` takes, except flat rows, and images may differ in
    size. It needs the ``embed`` extra, and for a GPU or a network other than DINOv2,
    the ``torch`` extra. The network is not trained further, is loaded once a process,
    and is never part of a clone, a pickle or a model file.

    Parameters
    ----------
    model : str or path, default="facebook/dinov2-small"
        A Hugging Face name or a local folder. Only safetensors weights are loaded, and
        no code from the model's repository runs.
    revision : str, default=None
        A branch, tag or commit on the hub. None is a pinned commit of the default
        model, and the main branch of any other.
    size : (height, width), int or "auto", default="auto"
        What images are resized to, without cropping. ``"auto"`` is 168 x 168 for the
        default model, and any other model's own resolution.
    scale : float or "auto", default="auto"
        The value of white, as in `ImageFlattener`.
    batch_size : int, default=16
        How many images are read, or are in the network, at once.
    device : str, default=None
        A PyTorch device, such as ``"cuda"``. With None, DINOv2 runs on the CPU, and
        other networks on a GPU if there is one.
    precision : "auto", "int8" or "float32", default="auto"
        Of the network's products. int8 is for DINOv2 on the CPU, and ``"auto"``
        chooses it for the default model there.
    cache : path, default=None
        A folder in which to keep up to 1 GB of features, so that no image is embedded
        twice. Model files do not store it.
    verbose : bool, default=True
        Whether to draw a progress bar, in a terminal or a notebook.

    Attributes
    ----------
    revision_ : str
        The hub commit, or a digest of the folder's weights and settings, that
        ``transform`` uses.
    size_ : tuple of int
        The size at which images reach the network.
    precision_ : str
        The precision that ``transform`` uses.
    n_features_out_ : int
        The number of features.
    """

    # What an embedder that was stored without these was fitted with.
    _own_recipe, precision_ = False, "float32"
    precision = "float32"
    _familiar: Familiar | None = None  # set by a training that knows the labels
    cache: str | os.PathLike[str] | None = None

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        size: tuple[int, int] | int | str = "auto",
        scale: float | str = "auto",
        batch_size: int = 16,
        device: str | None = None,
        precision: str = "auto",
        cache: str | os.PathLike[str] | None = None,
        verbose: bool = True,
    ) -> None:
        self.model = model
        self.revision = revision
        self.size = size
        self.scale = scale
        self.batch_size = batch_size
        self.device = device
        self.precision = precision
        self.cache = cache
        self.verbose = verbose

    def _checkpoint(self) -> Checkpoint:
        name = os.path.expanduser(self.model)
        if exact_revision(name, self.revision_) != self.revision_:
            raise ValueError(
                f"The weights or settings in {name} are not those that this was fitted "
                "with. Restore them, or fit again."
            )
        return Checkpoint(name, self.revision_)

    def _network(self, device: str | None) -> Network:
        return load_network(
            self._checkpoint(), device, self.precision_, self._own_recipe
        )

    def _fit(self, X: Images, batch: Batch) -> None:
        check_number("batch_size", self.batch_size, whole=True)
        if self.precision not in PRECISIONS:
            raise ValueError(
                f"precision must be one of {PRECISIONS}, got {self.precision!r}."
            )
        if not isinstance(self.cache, str | os.PathLike | None):
            raise TypeError(f"cache must be a folder or None, got {self.cache!r}.")
        is_auto = isinstance(self.size, str) and self.size == "auto"
        size = None if is_auto else check_size(self.size)
        require("onnxruntime", "embed")  # before anything is downloaded
        name = os.path.expanduser(self.model)
        is_default = name == DEFAULT_MODEL
        revision = self.revision or (DEFAULT_COMMIT if is_default else None)
        self.revision_ = exact_revision(name, None if os.path.isdir(name) else revision)
        usual = "int8" if is_default and is_cpu(self.device) else "float32"
        self.precision_ = usual if self.precision == "auto" else self.precision
        self._own_recipe = True
        self.__dict__.pop("_familiar", None)
        network = self._network(self.device)
        self.size_ = size or (DEFAULT_MODEL_SIZE if is_default else network.own_size())
        self.n_features_out_ = network.n_features(self.size_)

    def _recipe(self, network: Network) -> str:
        """Return all that an image's features depend on, beside the image."""
        checkpoint = self._checkpoint()
        settings = checkpoint.model_settings(), checkpoint.processor_settings()
        fitted = (
            self.revision_,
            self.size_,
            self.precision_,
            self._own_recipe,
            self._ranges,
        )
        return repr(
            (RECIPE_VERSION, network.runtime, PIL.__version__, settings, fitted)
        )

    def _add_to(self, graph: Graph, images: str) -> str:
        """Return the features of uint8 ``images``, as part of an ONNX graph."""
        network = self._network(None) if is_served(self._checkpoint()) else None
        if not isinstance(network, OnnxNetwork):
            raise ValueError(
                f"{self.model} cannot be exported. Only networks that run on ONNX "
                "Runtime can: DINOv2 from small to large, with its usual processor."
            )
        return network.add_to(graph, images, self.size_)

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
        images, network = as_batch(X), self._network(self.device)
        refuse_lone_image(images)
        step = batch_length(BYTES_A_PIXEL * prod(self.size_), self.batch_size)
        batches = in_batches(images, step, "Embedding", self.verbose)
        to_pixels = partial(to_rgb, size=self.size_, ranges=self._ranges)
        cache = FeatureCache(self.cache, self._recipe(network)) if self.cache else None
        features = np.empty((len(images), self.n_features_out_), np.float32)
        with closing(cache) if cache else nullcontext():
            for number, rows in enumerate(
                embed_batches(batches, to_pixels, network, cache)
            ):
                features[number * step :][:step] = rows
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_out_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
