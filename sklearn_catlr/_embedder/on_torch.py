"""Any image model of transformers, on PyTorch."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from .._images.rendering import Size
from .._support.extras import require
from .checkpoint import CONFIG, PROCESSORS, Checkpoint, Settings

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import BaseImageProcessor, PreTrainedModel

_CLASS_TOKENS = ("cls_token", "class_embedding")
_RESIZING = ("do_resize", "do_center_crop")  # which the reader has done


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the bar, and the report of weights: we refuse any that are missing."""
    logging = require("transformers.utils.logging", "torch")
    had_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _load_model(
    checkpoint: Checkpoint, settings: Settings
) -> tuple[PreTrainedModel, bool]:
    """Return the model, and whether any pooling layer that it has was trained."""
    torch, transformers = require("torch", "torch"), require("transformers", "torch")
    load_file, tensors = require("safetensors.torch", "torch").load_file, {}
    for file in checkpoint.weight_files(settings.pop("transformers_weights", None)):
        tensors.update(load_file(file))
    if "mask_ratio" in settings or settings["model_type"] == "vit_mae":
        settings["mask_ratio"] = 0.0  # or it hides patches at random, as in training
    if settings["model_type"] not in transformers.CONFIG_MAPPING:
        raise checkpoint.refusal("is of a type that transformers has no code for")
    config = transformers.CONFIG_MAPPING[settings["model_type"]].from_dict(settings)
    kind = transformers.MODEL_MAPPING.get(type(config), None)
    if kind is None:
        raise checkpoint.refusal("has no base model in transformers")
    load = _quietly()((kind[0] if isinstance(kind, tuple) else kind).from_pretrained)
    model, loading = load(
        None,
        config=config,
        state_dict=tensors,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,  # refused below, with the others
        output_loading_info=True,
    )
    # What the checkpoint lacks has just been filled at random.
    random = [
        *loading["missing_keys"],
        *(key for key, *_ in loading["mismatched_keys"]),
    ]
    if needed := sorted(key for key in random if "pooler" not in key):
        raise checkpoint.refusal(f"lacks {len(needed)} weights, such as {needed[0]}")
    return getattr(model, "vision_model", model), not random


def _load_processor(model_type: str, settings: Settings) -> BaseImageProcessor:
    transformers = require("transformers", "torch")
    # AutoImageProcessor takes only a folder, so it gets one with the vetted settings.
    with TemporaryDirectory() as folder:
        Path(folder, CONFIG).write_text(json.dumps({"model_type": model_type}))
        Path(folder, PROCESSORS[1]).write_text(json.dumps(settings))
        return transformers.AutoImageProcessor.from_pretrained(
            folder, trust_remote_code=False
        )


class TorchNetwork:
    """A model with the preprocessing and the pooling that it was trained under."""

    def __init__(
        self, checkpoint: Checkpoint, device: str | None, own_recipe: bool
    ) -> None:
        torch = self._torch = require("torch", "torch")
        self._own_recipe = own_recipe
        self._checkpoint, settings = checkpoint, checkpoint.model_settings()
        model, self._pooler_is_trained = _load_model(checkpoint, settings)
        accepted = inspect.signature(model.forward).parameters
        if "pixel_values" not in accepted:
            raise checkpoint.refusal("is not an image model")
        self._options = {"interpolate_pos_encoding": True}
        if not self._options.keys() <= accepted.keys():
            self._options = {}
        self._device = device or torch.accelerator.current_accelerator(True) or "cpu"
        self.runtime = f"torch {torch.__version__} on {self._device}"
        self._model = model.to(self._device).eval()
        names = (name for name, _ in model.named_parameters())
        self._has_class_token = any(name.endswith(_CLASS_TOKENS) for name in names)
        self._processor_settings = checkpoint.processor_settings()
        self._processor = _load_processor(
            settings["model_type"], self._processor_settings
        )

    def own_size(self) -> Size:
        height, width = self._prepare(np.zeros((1, 224, 224, 3), np.uint8)).shape[2:]
        return height, width

    def n_features(self, size: Size) -> int:
        return self(np.zeros((1, *size, 3), np.uint8)).size

    def _prepare(self, images: np.ndarray, **options: object) -> Tensor:
        inputs = self._processor(
            [Image.fromarray(image) for image in images], return_tensors="pt", **options
        )
        pixels = inputs.get("pixel_values")
        if len(inputs) > 1 or getattr(pixels, "ndim", 0) != 4:
            raise self._checkpoint.refusal("needs other input than plain images")
        return pixels.float()

    def _pool(self, states: Tensor) -> Tensor:
        widths = getattr(self._model.config, "hidden_sizes", [None])
        if states.ndim == 4 and states.shape[1] == widths[-1]:
            return states.mean(dim=(2, 3))
        if states.ndim == 3 and self._has_class_token:
            return states[:, 0]
        raise self._checkpoint.refusal("has no pooled output and no class token")

    def _prepare_plainly(self, images: np.ndarray) -> Tensor:
        pixels, settings = images / np.float32(255), self._processor_settings
        if settings.get("do_normalize", True):
            pixels = (pixels - settings["image_mean"]) / settings["image_std"]
        return self._torch.from_numpy(pixels).float().permute(0, 3, 1, 2)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        # Without the model's own recipe, it gets normalised RGB and its first token
        # stands in for a pooler.
        own = self._own_recipe
        with self._torch.inference_mode():
            if own:
                off = {
                    n: False for n in _RESIZING if getattr(self._processor, n, False)
                }
                pixels = self._prepare(images, **off).to(self._device)
            else:
                pixels = self._prepare_plainly(images).to(self._device)
            try:
                output = self._model(pixel_values=pixels, **self._options)
            except (RuntimeError, TypeError, ValueError) as error:
                size = " x ".join(map(str, images.shape[1:3]))
                cause = f"fails on images of {size} ({error})"
                raise self._checkpoint.refusal(cause) from error
            features = output.get("pooler_output") if self._pooler_is_trained else None
            if features is None:
                states = output.last_hidden_state
                features = self._pool(states) if own else states[:, 0]
            return features.flatten(1).cpu().numpy()
