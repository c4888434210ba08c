"""Other people's HDF5 files: each loads rightly, or says why it cannot."""

import io
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat
from test_h5 import CATS, IMAGES, NAMES, Y

from sklearn_catlr.io import load_h5

ROWS, THREE = np.ones((4, 7)), [b"ant", b"bee", b"cat"]
TWO_LISTS = {"coarse_label_names": [b"a", b"b"], "fine_label_names": NAMES}


@pytest.mark.parametrize(
    ("contents", "labels"),
    [
        ({"y": Y, "classes_count": [2, 7]}, Y),
        ({"y": Y, "classes_count": [2, 7], "label_names": NAMES}, CATS),
        ({"y": Y, "classes": [0, 1], "target_names": NAMES}, CATS),
        ({"y": Y, "classes": NAMES, "target_names": NAMES}, CATS),
        ({"fine_labels": Y, **TWO_LISTS}, CATS),
        ({"labels": Y, "label_weights": 2 - Y, "masks": IMAGES * 0}, Y),
        ({"classes": CATS, "image_ids": [7, 8, 9, 5]}, CATS),
        ({"kind": Y, "filenames": ["a", "b", "c", "d"]}, Y),
        ({"labels": Y, "class_names": CATS}, Y),
        ({"y": Y.reshape(-1, 1, 1, 1)}, Y),
    ],
)
def test_a_name_must_match_whole(h5, contents, labels):
    data = load_h5(h5({"images": IMAGES, **contents}))
    assert data.labels.tolist() == list(labels)
    assert_array_equal(data.images, IMAGES)


@pytest.mark.parametrize(
    ("contents", "choice"),
    [
        ({"x": IMAGES, "y": Y, **TWO_LISTS}, {"classes_key": "fine_label_names"}),
        (
            {"x": IMAGES, "y": Y, "classes": NAMES, "categories": NAMES[::-1]},
            {"classes_key": "classes"},
        ),
        (
            {"photos": IMAGES, "features": ROWS, "labels": CATS},
            {"images_key": "photos"},
        ),
        ({"scans": IMAGES, "data": ROWS, "labels": CATS}, {"images_key": "scans"}),
        ({"x": IMAGES, "label_weights": Y, "kind": CATS}, {"labels_key": "kind"}),
        ({"x": IMAGES, "predicted_labels": Y, "truth": CATS}, {"labels_key": "truth"}),
        (
            {"x": IMAGES, "fine_labels": Y, "coarse_labels": 1 - Y, **TWO_LISTS},
            {"labels_key": "fine_labels"},
        ),
        ({"x": IMAGES, "y": Y + 1, "classes": [*NAMES, b"dog"]}, {"first_label": 1}),
        ({"x": IMAGES, "y": Y + 1, "classes": [b"dog", *NAMES]}, {"first_label": 0}),
    ],
)
def test_what_is_ambiguous_is_refused_until_it_is_chosen(h5, catlr, contents, choice):
    path, ((name, value),) = h5(contents), choice.items()
    with pytest.raises(ValueError, match=f"cannot tell.*{name}="):
        load_h5(path)
    data = load_h5(path, **choice)
    assert data.labels.tolist() == CATS
    assert_array_equal(data.images, IMAGES)

    option, model = f"--{name.replace('_', '-')}", path.with_name("model.h5")
    train = ("train", path, "--learning-rate", 0.01, "-o", model)
    status, _, err = catlr(*train)
    assert (status, option in err, "=" in err) == (1, True, False)
    assert catlr(*train, option, value)[0] == 0
    assert "non-cat" in catlr("evaluate", model, path, option, value)[1]


@pytest.mark.parametrize("key", ["{}Train", "{}train", "train{}"])
def test_a_split_may_be_joined_to_its_role(h5, key):
    train = {key.format("X"): IMAGES, key.format("Y"): Y}
    path = h5({**train, "XTest": IMAGES, "YTest": 1 - Y})
    assert_array_equal(load_h5(path, split="train").labels, Y)


def test_test_images_do_not_get_the_training_labels(h5):
    path = h5({"train_images": IMAGES, "labels": Y, "test_images": IMAGES[::-1]})
    assert_array_equal(load_h5(path, split="train").images, IMAGES)
    with pytest.raises(ValueError, match="cannot tell"):
        load_h5(path, split="test")


def test_any_vector_may_be_chosen_as_the_labels(h5):
    path = h5({"images": IMAGES, "labels": Y, "class_names": CATS})
    assert load_h5(path, labels_key="class_names").labels.tolist() == CATS


def test_another_split_can_show_that_labels_count_from_zero(h5):
    splits = {"train_x": IMAGES, "train_y": Y, "test_x": IMAGES, "test_y": Y + 1}
    data = load_h5(h5({**splits, "classes": THREE}), split="test")
    assert data.labels.tolist() == ["cat", "bee", "bee", "cat"]


def write_mat(path, **variables):
    """Lay arrays out as MATLAB's `save -v7.3` does. A list is a cell array."""

    def put(file, name, value):
        kind = {str: "char", list: "cell"}.get(type(value), "double")
        if kind == "char":
            value = np.frombuffer(value.encode("utf-16-le"), "<u2")
        elif kind == "cell":
            cells = [put(file, f"#refs#/{name}{i}", v) for i, v in enumerate(value)]
            value = np.array([cell.ref for cell in cells], h5py.ref_dtype)
        dataset = file.create_dataset(name, data=np.atleast_2d(value).T)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("images", [IMAGES, IMAGES[..., 0], IMAGES.reshape(4, -1)])
@pytest.mark.parametrize("axis", [0, -1])
def test_matlab_files_come_as_matlab_shows_them(tmp_path, images, axis, lazy):
    stack = np.moveaxis(images, 0, axis)
    path = write_mat(tmp_path / "a.mat", X=stack, y=Y + 1.0, classes=["non-cat", "猫"])
    data = load_h5(path, lazy=lazy)
    assert_array_equal(np.asarray(data.images), images)
    assert data.labels.tolist() == ["猫", "non-cat", "non-cat", "猫"]


@pytest.mark.parametrize("lazy", [False, True])
def test_channels_come_last(h5, lazy):
    data = load_h5(h5({"x": IMAGES.transpose(0, 3, 1, 2), "y": Y}), lazy=lazy)
    assert_array_equal(np.asarray(data.images), IMAGES)


@pytest.mark.parametrize("storage", ["ragged", "padded", "strings"])
def test_jpeg_bytes_are_named_as_such(h5, storage):
    buffer = io.BytesIO()
    Image.fromarray(IMAGES[0]).save(buffer, "JPEG")
    encoded, path = np.frombuffer(buffer.getvalue(), "u1"), h5({"labels": Y})
    with h5py.File(path, "a") as file:
        if storage == "ragged":
            file.create_dataset("images", 4, h5py.vlen_dtype("u1"))[0] = encoded
        else:
            file["images"] = [
                encoded if storage == "padded" else np.bytes_(buffer.getvalue())
            ] * 4
    with pytest.raises(ValueError, match="JPEG bytes"):
        load_h5(path)


def test_a_classic_mat_file_is_named_as_such(tmp_path):
    savemat(tmp_path / "a.mat", {"X": IMAGES, "y": Y})
    with pytest.raises(ValueError, match=r"classic MATLAB.*-v7\.3"):
        load_h5(tmp_path / "a.mat")


def test_a_file_held_by_a_swmr_writer_is_not_called_damaged(tmp_path):
    code = (
        "import h5py, sys; file = h5py.File(sys.argv[1], 'w', libver='latest'); "
        "file.swmr_mode = True; print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", code, tmp_path / "a.h5"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(ValueError, match="being written"):
            load_h5(tmp_path / "a.h5")


def test_blosc_loads_with_no_import_by_the_user(h5):
    path = h5({"y": Y})
    with h5py.File(path, "a") as file:
        file.create_dataset("x", data=np.ones((4, 99, 99), "u1"), **hdf5plugin.Blosc())
    code = (
        "import sys, sklearn_catlr.io as i; print(i.load_h5(sys.argv[1]).images.sum())"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code, path])) == 4 * 99**2
