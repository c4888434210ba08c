import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_catlr.io import ImageDataset, load_h5, save_h5

IMAGES = np.arange(4 * 6 * 5 * 3).reshape(4, 6, 5, 3).astype(np.uint8)
Y, NAMES = np.array([1, 0, 0, 1]), np.array([b"non-cat", b"cat"])
CATS = ["cat", "non-cat", "non-cat", "cat"]
DATA = ImageDataset(IMAGES, Y, np.array(["non-cat", "cat"]))


@pytest.mark.parametrize(
    ("contents", "labels"),
    [
        ({"train_set_x": IMAGES, "train_set_y": Y, "list_classes": NAMES}, CATS),
        ({"X": IMAGES, "y": Y[None]}, Y),
        ({"images": IMAGES, "labels": Y[:, None] * 1.0, "ids": np.arange(4)}, Y),
        ({"train/data": IMAGES, "train/target": Y, "target_names": NAMES}, CATS),
        ({"X_train": IMAGES, "y_train": CATS, "file_names": list("abcd")}, CATS),
        ({"photos": IMAGES, "kind": 2 * Y - 1}, 2 * Y - 1),
        ({"x": IMAGES, "y": Y, "classes": ["é", "猫"]}, ["猫", "é", "é", "猫"]),
        ({"x": IMAGES, "y": Y, "classes": [b"1", b"0"]}, ["0", "1", "1", "0"]),
        ({"x": IMAGES, "y": Y, "list_classes": [10, 20]}, [20, 10, 10, 20]),
        ({"x": IMAGES, "y": Y + 1, "list_classes": [1, 2]}, Y + 1),
        ({"x": IMAGES, "y": CATS, "class_names": NAMES}, CATS),
        ({"x": IMAGES, "y": Y, "class_labels": NAMES}, CATS),
        ({"x": IMAGES, "y": Y, "meta/categories": NAMES}, CATS),
    ],
)
def test_files_as_people_write_them(h5, contents, labels):
    data = load_h5(h5(contents))
    assert_array_equal(data.images, IMAGES, strict=True)
    assert data.labels.tolist() == list(labels)


def test_flat_floats_are_kept_as_stored(h5):
    rows = IMAGES.reshape(4, -1) / 255
    assert_array_equal(load_h5(h5({"X": rows, "y": Y})).images, rows)


def test_the_course_files(real_data, cats):
    assert cats[0].target_names.tolist() == ["non-cat", "cat"]
    assert (cats[0].images.shape, cats[0].target.sum()) == ((209, 64, 64, 3), 72)
    assert load_h5(real_data / "test_signs.h5").target_names.tolist() == list(range(6))


def test_several_splits_are_listed_and_can_be_chosen(h5):
    path = h5({"train_x": IMAGES, "train_y": Y, "test/x": IMAGES[:2], "test/y": Y[:2]})
    with pytest.raises(
        ValueError, match=r"train_x \(4, 6, 5, 3\).*splits: test, train"
    ):
        load_h5(path)
    assert len(load_h5(path, split="test").images) == 2
    assert len(load_h5(path, images_key="train_x").images) == 4
    assert len(load_h5(path, images_key="/test/x", labels_key="test/y").images) == 2


def test_classes_name_numbers_and_reorder_names(h5):
    assert (
        load_h5(h5({"x": IMAGES, "y": Y}), classes=["non-cat", "cat"]).labels.tolist()
        == CATS
    )
    data = load_h5(
        h5({"x": IMAGES, "y": Y, "classes": NAMES}), classes=["cat", "non-cat"]
    )
    assert (data.labels.tolist(), data.target.tolist()) == (CATS, [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"x": IMAGES, "y": Y[:3]}, "has 3 labels"),
        ({"x": IMAGES, "y": Y + 1, "classes": NAMES}, "outside the list"),
        ({"x": IMAGES, "y": Y - 1, "classes": NAMES}, "outside the list"),
        ({"x": IMAGES, "y": Y / 2}, "whole numbers"),
        ({"x": IMAGES}, "cannot tell"),
        ({"train_x": IMAGES, "test_y": Y}, "cannot tell"),
        ({"x": IMAGES, "y": np.eye(2)[Y], "ids": np.arange(4)}, "argmax"),
        ({"x": h5py.ExternalLink("other.h5", "x"), "y": Y}, "external link"),
    ],
)
def test_inconsistent_files_are_refused(h5, contents, message):
    with pytest.raises(ValueError, match=rf"data\.h5.*{message}"):
        load_h5(h5(contents))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "truncated"),
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_not_hdf5_is_diagnosed(h5, content, cause):
    path = h5({"x": IMAGES, "y": Y})
    path.write_bytes(path.read_bytes()[:1500] if content is None else content)
    with pytest.raises(ValueError, match=rf"data\.h5.*{cause}"):
        load_h5(path)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "kind", ["terabytes", "unwritten", "partial", "external", "virtual"]
)
def test_data_that_is_not_in_the_file_is_refused(h5, kind, lazy):
    path = h5({"y": Y})
    with h5py.File(path, "a") as file:
        if kind == "virtual":
            file.create_virtual_dataset("x", h5py.VirtualLayout(IMAGES.shape, "u1"))
        elif kind == "external":
            file.create_dataset("x", data=IMAGES, external=path.with_name("raw"))
        elif kind == "partial":
            file.create_dataset("x", IMAGES.shape, "u1", chunks=(1, 6, 5, 3))[:2] = 1
        else:
            shape = (4, 10**6, 10**6, 3) if kind == "terabytes" else IMAGES.shape
            file.create_dataset("x", shape, "u1", chunks=kind == "terabytes" or None)
    with pytest.raises(ValueError, match=r"never written|reads other files"):
        load_h5(path, lazy=lazy)


def test_a_saved_file_suits_the_courses_loading_code(tmp_path):
    save_h5(tmp_path / "a.h5", DATA, split="test")
    with h5py.File(tmp_path / "a.h5") as file:
        assert_array_equal(file["test_set_x"][:], IMAGES, strict=True)
        names = np.array(file["list_classes"][:])
        assert [names[i].decode("utf-8") for i in file["test_set_y"][:]] == CATS


@pytest.mark.parametrize(
    "names", [["é", "猫", "unused"], [1, 0], [1, 2, 3], [True, False]]
)
def test_saving_round_trips(tmp_path, names):
    data = ImageDataset(IMAGES / 7, Y, np.array(names))
    save_h5(tmp_path / "a.h5", data)
    loaded = load_h5(tmp_path / "a.h5")
    for field in ("images", "target", "target_names"):
        assert_array_equal(getattr(loaded, field), getattr(data, field), strict=True)


def test_a_changed_pixel_is_caught(tmp_path):
    path = tmp_path / "a.h5"
    save_h5(path, DATA)
    path.write_bytes(path.read_bytes().replace(bytes(range(20, 30)), bytes(10)))
    with pytest.raises(ValueError, match="damaged"):
        load_h5(path)


def test_a_lazy_dataset_notices_that_its_file_was_replaced(tmp_path):
    save_h5(tmp_path / "a.h5", DATA)
    lazy = load_h5(tmp_path / "a.h5", lazy=True)
    save_h5(
        tmp_path / "a.h5",
        ImageDataset(IMAGES * 1.0, Y, DATA.target_names),
        overwrite=True,
    )
    with pytest.raises(ValueError, match="has changed"):
        lazy.images.compute()
