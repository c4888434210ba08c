"""Reading photos against a Pillow loop, and the commands' memory."""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images
from timing import catlr, duration, header, peak_of, race, row, versus

from sklearn_catlr.io import load_image_folder


def make_folder(root: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """Write two enlarged scenes with sensor noise, which compress as photos do."""
    rng, paths = np.random.default_rng(0), []
    for label, scene in enumerate(load_sample_images().images):
        pixels = np.asarray(Image.fromarray(scene).resize(size), np.float32)
        pixels += 4 * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        own = [root / f"class{label}" / f"{i}.jpg" for i in range(count // 2)]
        own[0].parent.mkdir(parents=True)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(own[0], quality=90)
        for path in own[1:]:
            os.link(own[0], path)
        paths += own
    return paths


def plain_loop(paths: list[Path]) -> np.ndarray:
    images = []
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (64, 64))  # decodes a JPEG at down to 1/8 scale
            images.append(image.convert("RGB").resize((64, 64)))
    return np.stack(images)


def compare(root: Path, count: int, size: tuple[int, int]) -> None:
    paths = make_folder(root, count, size)
    times = race(lambda: plain_loop(paths), lambda: load_image_folder(root))
    code = "from sklearn_catlr.io import *; load_image_folder(sys.argv[1])"
    label = (
        f"{count:,} of {size[0]} x {size[1]}, {paths[0].stat().st_size / 1e6:.2g} MB"
    )
    versus(label, *times, peak_of(code, root)[1])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        header("JPEGs", "Pillow loop", "Ours", "Ratio", "Our process's peak")
        compare(root / "small", 2000, (160, 120))
        compare(root / "medium", 100, (1200, 900))
        compare(root / "phone", 24, (4000, 3000))
        compare(root / "large", 8, (8000, 6000))

        header("Command", "Files", "Time", "Peak memory")
        make_folder(root / "many", 20_000, (160, 120))
        model = root / "model.h5"
        options = (
            "--features",
            "pixels",
            "--test",
            root / "medium",
            "--alpha",
            1,
            "-o",
            model,
        )
        catlr("train", root / "medium", *options)
        for name, count in (("small", 2000), ("many", 20_000)):
            pack = ("pack", root / name, root / f"{name}.h5")
            for command in (pack, ("predict", model, root / name, "--format", "csv")):
                time, peak = catlr(*command)
                row(f"`catlr {command[0]}`", f"{count:,}", duration(time), peak)


if __name__ == "__main__":
    main()
