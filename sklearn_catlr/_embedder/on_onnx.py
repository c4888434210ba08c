"""A network of the DINOv2 family, on ONNX Runtime."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from .._engine.threads import thread_map, threads_allowed
from .._images.rendering import Size
from .._support.extras import require
from .._support.graph import Graph
from .checkpoint import Checkpoint
from .dinov2 import Dinov2

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SESSIONS_KEPT = 4  # one for each size and precision
ERRORS_ONLY = 3  # a level of ONNX Runtime's log


class OnnxNetwork:
    """Its graph is written on first use, which features from a cache never need."""

    def __init__(self, checkpoint: Checkpoint, is_int8: bool, own_recipe: bool) -> None:
        self.runtime = f"onnxruntime {require('onnxruntime', 'embed').__version__}"
        self._checkpoint, self._is_int8 = checkpoint, is_int8
        self._settings, self._processor = (
            checkpoint.model_settings(),
            checkpoint.processor_settings(),
        )
        if not own_recipe:
            self._processor |= {"do_rescale": True, "rescale_factor": 1 / 255}
        checkpoint.weight_files(
            self._settings.get("transformers_weights")
        )  # fetches them
        self._session = lru_cache(SESSIONS_KEPT)(self._new_session)

    def own_size(self) -> Size:
        is_cropped = self._processor.get("do_center_crop", True)
        size = self._processor.get("crop_size" if is_cropped else "size", 224)
        if not isinstance(size, dict):
            return size, size
        sides: dict[str, int] = size
        side = sides.get("shortest_edge", 224)
        return sides.get("height", side), sides.get("width", side)

    def n_features(self, size: Size) -> int:
        if min(size) < (patch := self._settings.get("patch_size", 14)):
            raise ValueError(
                f"This network needs a size of at least {patch}, got {size}."
            )
        return self._settings.get("hidden_size", 768)

    def add_to(self, graph: Graph, images: str, size: Size) -> str:
        return Dinov2(self._checkpoint, self._processor, size, self._is_int8).add_to(
            graph, images
        )

    def _new_session(self, size: Size) -> InferenceSession:
        runtime, graph = require("onnxruntime", "embed"), Graph("embedder")
        features = self.add_to(graph, "images", size)
        output = "features", np.float32, ("n", self.n_features(size))
        model = graph.model(("images", np.uint8, ("n", *size, 3)), {features: output})
        options = runtime.SessionOptions()
        # An image for each thread is as fast as sharing each product among them.
        options.intra_op_num_threads, options.log_severity_level = 1, ERRORS_ONLY
        return runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def __call__(self, images: np.ndarray) -> np.ndarray:
        session = self._session(images.shape[1:3])
        n_threads = min(threads_allowed(), len(images))
        with thread_map(n_threads) as run:
            shares = np.array_split(images, n_threads)
            return np.vstack(
                list(run(lambda x: session.run(None, {"images": x})[0], shares))
            )
