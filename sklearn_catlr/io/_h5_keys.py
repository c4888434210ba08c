"""What the key of an HDF5 dataset says of it.

A key is read as words. Some give its role ("x", "labels", "classes"); the others are
its qualifier ("train", "fine").
"""

import re

from ._splits import SPLITS

IMAGE_WORDS = {"x", "data", "pixels", "features"}
IMAGE_WORDS |= {
    f"{word}{s}" for word in ("image", "img", "photo", "picture") for s in ("", "s")
}
LABEL_WORDS = {"y", "label", "labels", "target", "targets"}
_CLASSES = {"classes", "classnames", "categories"}
_FILLER = {"set", "list", "class", "names", "orig", ""}
_GUESSES = {"pred", "preds", "predicted"}
_IDENTIFIERS = {"file", "files", "filename", "filenames", "path", "paths"}
_IDENTIFIERS |= {"id", "ids", "index", "indices"}
# As in train_x, trainX, XTrain and xtrain.
_WORD_BREAK = re.compile(
    r"[/_\-. ]|(?<=[a-z])(?=[A-Z])|(?i:(?<=\b[xy])(?=train|test|val))"
)
_COURSE_KEY = re.compile(r"(\w+)_set_([xy])")


def words_of(key: str) -> list[str]:
    return [word.lower() for word in _WORD_BREAK.split(key)]


def leaf(key: str) -> str:
    """Return the part of a key that tells its role."""
    course_key = _COURSE_KEY.fullmatch(key)
    return course_key[2] if course_key else key.rpartition("/")[2]


def has_word(key: str, words: set[str]) -> bool:
    return not words.isdisjoint(words_of(leaf(key)))


def qualifier(key: str) -> str:
    """Return what is left of a key without its role: "train" for train_set_x."""
    if course_key := _COURSE_KEY.fullmatch(key):
        return course_key[1].lower()
    known = IMAGE_WORDS | LABEL_WORDS | _CLASSES | _FILLER
    return "_".join(word for word in words_of(key) if word not in known)


def says_classes(key: str) -> bool:
    # Not file_names or image_names, which describe images rather than classes.
    return has_word(key, _CLASSES) or (
        has_word(key, {"names", "list"}) and has_word(key, LABEL_WORDS | {"class"})
    )


def identifies_images(key: str) -> bool:
    """Tell "file_names" and "image_ids" from "class_ids"."""
    words = set(words_of(leaf(key))) - SPLITS - IMAGE_WORDS - {"set"}
    return has_word(key, {"names"}) or (bool(words) and words <= _IDENTIFIERS)


def says_labels(key: str) -> bool:
    """Tell "fine_labels" and "y_train", which are labels, from "label_weights"."""
    last = [w for w in words_of(leaf(key)) if w not in SPLITS | _FILLER][-1]
    return last in LABEL_WORDS and not has_word(key, _GUESSES)
