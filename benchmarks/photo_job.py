"""The commands on the whole clothing set, and on ten times as many photos."""

import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from problems import clothing_folder, clothing_photos
from timing import catlr, duration, header, row

N_VARIANTS = 10


def timed(label: str, count: int, *arguments: object) -> None:
    time, peak = catlr(*arguments)
    row(label, f"{count:,}", duration(time), peak)


def write_variants(root: Path, paths: list[Path]) -> None:
    """Write each photo turned, mirrored and cropped, so that none is another's copy."""
    for path in paths:
        (folder := root / path.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(path) as photo:
            small = photo.resize((224, 224))
        halves = small.crop((0, 0, 224, 130)), small.crop((0, 94, 224, 224))
        turned = [small, *(small.transpose(turn) for turn in Image.Transpose)]
        for number, image in enumerate((*turned, *halves)):
            image.save(folder / f"{path.stem}-{number}.jpg")


def main() -> None:
    paths = clothing_photos("train")[0]
    header("Command", "Photos", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        root, model = Path(folder), Path(folder, "model.h5")
        # A cache of features that starts empty, beside the usual one of networks.
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        os.environ["XDG_CACHE_HOME"] = str(root / "cache")
        clothing = shutil.copytree(clothing_folder(), root / "clothing")
        count = len(list(clothing.glob("*/*/*.jpg")))
        timed("`train`", count, "train", clothing, "-o", model)
        moved = clothing / paths[0].relative_to(clothing_folder())
        moved.rename(clothing / "train/hat" / moved.name)
        timed("`train`, after one photo is moved", count, "train", clothing)
        timed("`check`, after that", count, "check", clothing)
        timed(
            "`train --features pixels`",
            count,
            "train",
            clothing,
            "--features",
            "pixels",
        )
        timed("`predict`", 1, "predict", model, paths[0])
        timed(
            "`predict --sort-into`",
            len(paths),
            "predict",
            model,
            clothing / "train",
            "--sort-into",
            root / "sorted",
        )
        write_variants(root / "many", paths)
        for command in ("train", "check"):
            timed(f"`{command}`", N_VARIANTS * len(paths), command, root / "many")


if __name__ == "__main__":
    main()
