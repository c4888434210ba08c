"""Draw the README's picture: `catlr train --report` on the clothing set."""

import sys

from problems import clothing_folder

from sklearn_catlr._cli.app import main

if __name__ == "__main__":
    main(["train", str(clothing_folder()), "--report", sys.argv[1], "--overwrite"])
