"""``catlr export``."""

from pathlib import Path

from ..io import load_model, save_onnx
from .terminal import say


def run(model_path: Path, out: Path, overwrite: bool) -> None:
    model = load_model(model_path)
    if out.exists() and out.samefile(model_path):
        raise ValueError(f"{out} is the model itself. Give the output another name.")
    save_onnx(out, model, overwrite=overwrite)
    say(f"Exported the model to {out}")
