"""Draw the README's picture: `catlr train --report` on Fashion-MNIST."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from problems import fashion_images

from sklearn_catlr._cli.app import main
from sklearn_catlr.io import ImageDataset, save_h5

NAMES = ["T-shirt", "trouser", "pullover", "dress", "coat"]
NAMES += ["sandal", "shirt", "sneaker", "bag", "boot"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train, test = (Path(folder, split) for split in ("train", "t10k"))
        for path in (train, test):
            save_h5(path, ImageDataset(*fashion_images(path.name), np.array(NAMES)))
        options = ["--test", str(test), "--report", sys.argv[1], "--overwrite"]
        main(["train", str(train), *options])
