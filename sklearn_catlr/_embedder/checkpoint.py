"""A network's files: which they are, and that they hold only settings and numbers.

Left to itself, transformers follows a configuration to pickles, kernels and other
repositories. So it is handed the settings and tensors, and opens no file itself.
"""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from .._support.advice import advice
from .._support.extras import require

Settings = dict[str, Any]  # as JSON has them

CONFIG, WEIGHTS = "config.json", "model.safetensors"
INDEX = "model.safetensors.index.json"
PROCESSORS = ("processor_config.json", "preprocessor_config.json")
_WEIGHTS_ONLY, _WITH_SETTINGS = "sha256:", "sha256+json:"  # the two kinds of digest
# These choose code to run. Without them, transformers runs its own.
_CODE_SETTINGS = ("implementation", "implementation_internal", "auto_map", "kernels")
_UNSUPPORTED_SETTINGS = {
    "pretrained_cfg": "is a timm model",
    "use_timm_backbone": "is built on a timm model",
    "backbone": "is built on a network from elsewhere",
    "quantization_config": "is quantised",
}


@cache
def _known_digest(path: Path, _version: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _file_digest(path: Path) -> bytes:
    found = path.stat()  # a copy or an archive can bring the old time of modification
    return _known_digest(path, (found.st_mtime_ns, found.st_ctime_ns, found.st_size))


def _damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(
        f"{path} is damaged or incomplete ({error}). Download or copy it again."
    )


def _read_json(path: Path, hook: Callable[[Settings], Settings] = dict) -> Settings:
    try:
        return json.loads(path.read_bytes(), object_hook=hook)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise _damaged(path, error) from None


def _whole(weights: Path) -> Path:
    """Refuse a file that was cut short, or a pointer that Git LFS left in its place."""
    safetensors = require("safetensors", "embed")
    try:
        with safetensors.safe_open(weights, "numpy"):
            return weights
    except safetensors.SafetensorError as error:
        raise _damaged(weights, error) from None


def _folder_digest(folder: Path, kind: str) -> str:
    weights = sorted(folder.glob("*.safetensors"))
    if not weights:
        raise ValueError(
            f"{folder} has no .safetensors weights, the only kind we load."
        )
    parts = list(map(_file_digest, weights))
    for name in (CONFIG, INDEX, *PROCESSORS) if kind == _WITH_SETTINGS else ():
        if (folder / name).is_file():  # by content, as editors change the layout
            settings = _read_json(folder / name)
            parts.append(json.dumps([name, settings], sort_keys=True).encode())
    return kind + hashlib.sha256(b"".join(parts)).hexdigest()


def _from_hub(name: str, file: str, revision: str | None) -> Path | None:
    """Return a file from the hub or from its cache, or None if the model lacks it."""
    hub = require("huggingface_hub", "embed")
    is_commit = re.fullmatch("[0-9a-f]{40}", revision or "")  # which never changes
    if is_commit and (
        known := hub.try_to_load_from_cache(name, file, revision=revision)
    ):
        return Path(known) if isinstance(known, str) else None
    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        pinned = f" --revision {revision}" if revision else ""
        raise ValueError(
            f"The network {name!r} is not a folder here, and the hub did not give it "
            f"({type(error).__name__}). Check the name and your connection. To work "
            f"offline, run `hf download {name}{pinned}` where there is one, and copy "
            f"that machine's hub cache to {hub.constants.HF_HUB_CACHE}."
        ) from error


@cache
def _hub_commit(name: str, revision: str | None) -> str:
    config = _from_hub(name, CONFIG, revision)
    if config is None:
        raise ValueError(f"The network {name} has no {CONFIG}. Choose another.")
    return config.parent.name  # the cache files each snapshot under its commit


def exact_revision(name: str, revision: str | None) -> str:
    """Return a hub model's commit, or a digest of a folder, of ``revision``'s kind."""
    if not Path(name).is_dir():
        if revision and revision.startswith((_WEIGHTS_ONLY, _WITH_SETTINGS)):
            cause = f"The network's folder, {Path(name).absolute()}, is not there."
            python = "Put it back, or call set_params(model=its_new_place)."
            raise ValueError(advice(cause, python=python, command="Put it back."))
        return _hub_commit(name, revision)
    weights_only = revision is not None and revision.startswith(_WEIGHTS_ONLY)
    kind = _WEIGHTS_ONLY if weights_only else _WITH_SETTINGS
    return _folder_digest(Path(name).resolve(), kind)


class Checkpoint(NamedTuple):
    name: str
    revision: str

    def _file(self, file: str) -> Path | None:
        if Path(self.name).is_dir():
            path = Path(self.name, file)
            return path if path.is_file() else None
        return _from_hub(self.name, file, self.revision)

    def _settings(self, file: str) -> Settings:
        def vetted(settings: Settings) -> Settings:
            for key, what in _UNSUPPORTED_SETTINGS.items():
                if settings.get(key):
                    raise self.refusal(f"{what}, which is not supported")
            return {k: v for k, v in settings.items() if not k.endswith(_CODE_SETTINGS)}

        path = self._file(file)
        return _read_json(path, vetted) if path else {}

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"The network {self.name} {cause}. Choose another.")

    def model_settings(self) -> Settings:
        settings = self._settings(CONFIG)
        if "model_type" not in settings:
            raise self.refusal(f"has no {CONFIG} that names its model_type")
        if settings["model_type"].startswith("timm"):
            raise self.refusal("is a timm model, which is not supported")
        return settings

    def processor_settings(self) -> Settings:
        of_all, of_images = PROCESSORS
        settings = self._settings(of_images)
        if Path(self.name).is_dir() or not settings:  # spares the hub a request
            settings = self._settings(of_all).get("image_processor", settings)
        if not settings:
            raise self.refusal(f"has no {of_images} to say how to prepare images")
        return settings

    def weight_files(self, named: str | None) -> list[Path]:
        """Return the safetensors files, given any that the configuration names."""
        if not named and (whole := self._file(WEIGHTS)):
            return [_whole(whole)]
        names = [named or INDEX]
        if names[0].endswith(".index.json"):
            shards = self._settings(self._plain(names[0])).get("weight_map", {})
            names = sorted(set(shards.values()))
        if others := [name for name in names if not name.endswith(".safetensors")]:
            raise self.refusal(f"names {others[0]}, but we load only safetensors")
        files = [self._file(self._plain(name)) for name in names]
        if not files or None in files:
            raise self.refusal("lacks .safetensors weights, the only kind we load")
        return [_whole(file) for file in files if file]

    def _plain(self, file: str) -> str:
        if Path(file).name != file:
            raise self.refusal(f"names {file}, but we load only its own safetensors")
        return file
