"""A pretrained image model, loaded once a process."""

import hashlib
import inspect
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .._images.reader import Size
from .._support.extras import require


@cache
def _fingerprint(files: tuple[tuple[Path, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _modified in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


@cache
def _hub_commit(name: str, revision: str | None) -> str:
    hub = require("huggingface_hub", "embed")
    try:
        config = hub.hf_hub_download(name, "config.json", revision=revision)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"The model {name!r} is not a folder here, and the hub did not give it "
            f"({type(error).__name__}). Check the name, and your connection."
        ) from error
    return Path(config).parent.name  # the cache files each snapshot under its commit


def exact_revision(name: str, revision: str | None) -> str:
    """Return a hub model's commit, or a digest of a local folder's weights."""
    if not Path(name).is_dir():
        return _hub_commit(name, revision)
    files = sorted(Path(name).resolve().glob("*.safetensors"))
    if not files:
        raise ValueError(f"{name} has no .safetensors weights, the only kind we load.")
    return _fingerprint(tuple((path, path.stat().st_mtime_ns) for path in files))


class Network:
    """A model with the preprocessing that it was trained under."""

    def __init__(self, name: str, revision: str, device: str | None) -> None:
        torch = self._torch = require("torch", "embed")
        transformers = require("transformers", "embed")
        source = {"revision": None if Path(name).is_dir() else revision}
        model, loading = transformers.AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            **source,
        )
        # A pooling layer that the checkpoint lacks has just been filled at random.
        self._pooled = not any("pooler" in key for key in loading["missing_keys"])
        self._device = device or torch.accelerator.current_accelerator(True) or "cpu"
        self._model = getattr(model, "vision_model", model).to(self._device).eval()
        accepted = inspect.signature(self._model.forward).parameters
        if "pixel_values" not in accepted:
            raise ValueError(f"{name} is not an image model.")
        self._options = dict.fromkeys(
            {"interpolate_pos_encoding"} & set(accepted), True
        )

        mixin = transformers.ImageProcessingMixin
        settings, _ = mixin.get_image_processor_dict(name, **source)
        normalised = settings.get("do_normalize", True)
        self._mean, self._std = (
            torch.tensor(settings[key] if normalised else plain, device=self._device)
            for key, plain in (("image_mean", 0.0), ("image_std", 1.0))
        )
        size = settings.get("crop_size") or settings["size"]
        sides = size if isinstance(size, dict) else {"shortest_edge": size}
        side: Any = sides.get("shortest_edge")
        self.size: Size = sides.get("height", side), sides.get("width", side)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Return float32 features of (n, height, width, 3) uint8 images."""
        with self._torch.inference_mode():
            pixels = self._torch.from_numpy(images).to(self._device)
            pixels = ((pixels / 255 - self._mean) / self._std).permute(0, 3, 1, 2)
            output = self._model(pixel_values=pixels, **self._options)
            features: Any = output.get("pooler_output") if self._pooled else None
            if features is None:
                features = output.last_hidden_state[:, 0]
            return features.flatten(1).cpu().numpy()


@cache
def load_network(name: str, revision: str, device: str | None) -> Network:
    return Network(name, revision, device)
