"""What people call the splits of a dataset."""

SPLIT_NAMES = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation", "dev"},
    "test": {"test", "testing"},
}
SPLIT_OF = {name: split for split, names in SPLIT_NAMES.items() for name in names}
SPLITS = set(SPLIT_OF)
