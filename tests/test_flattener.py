from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_catlr import ImageFlattener

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 20, 24, 3), np.uint8)
ROWS = IMAGES.reshape(4, -1) / 255
FORMS = {
    "uint8": lambda a: a,
    "uint16": lambda a: a.astype(np.uint16) * 257,
    "uint16 to 255": lambda a: a.astype(np.uint16),
    "int64": lambda a: a.astype(np.int64),
    "float to 255": lambda a: a.astype(float),
    "float to 1": lambda a: a / 255,
}


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=4, max_side=6)))
def test_flattening_round_trips(images):
    flattener = ImageFlattener()
    rows = flattener.fit_transform(images)
    assert_array_equal(rows, images.reshape(len(images), -1) / 255)
    assert_array_equal(np.rint(flattener.inverse_transform(rows) * 255), images)


@pytest.mark.parametrize(("first", "second"), list(product(FORMS, FORMS)))
def test_every_pairing_of_ranges_is_right_or_refused(first, second):
    # That one pairing is a dark 16-bit picture, which must not be brightened.
    expected = ROWS / 257 if (first, second) == ("uint16", "uint16 to 255") else ROWS
    try:
        rows = (
            ImageFlattener().fit(FORMS[first](IMAGES)).transform(FORMS[second](IMAGES))
        )
    except ValueError as error:
        rows = str(error)
    if isinstance(rows, str):
        assert second not in (first, "uint8")
        assert "pixels lie in 0.." in rows
    else:
        assert_allclose(rows, expected)


def test_ranges_mixed_in_a_list():
    forms = ("uint8", "uint16", "int64", "float to 1")
    mixed = [FORMS[form](image) for form, image in zip(forms, IMAGES, strict=True)]
    assert_allclose(ImageFlattener().fit_transform(mixed), ROWS)
    for container in (list, np.array):
        with pytest.raises(ValueError, match=r"0\.\.1, where 0\.\.255"):
            ImageFlattener().fit_transform(container([IMAGES[0] / 255, IMAGES[1] / 1]))


@pytest.mark.parametrize("form", FORMS)
def test_a_dark_image_is_the_same_alone_and_in_a_batch(form):
    batch = FORMS[form](np.stack([IMAGES[0] % 2, IMAGES[1]]))
    flattener = ImageFlattener().fit(batch)
    assert_array_equal(flattener.transform(batch[:1]), flattener.transform(batch)[:1])
    assert flattener.transform(batch[:1]).max() == pytest.approx(1 / 255)


def test_standardised_floats_are_left_alone_and_never_mixed_with_pixels():
    flattener = ImageFlattener().fit(IMAGES / 50 - 2.5)
    assert_allclose(
        flattener.transform(IMAGES / 50 - 2.5), ROWS * 255 / 50 - 2.5, atol=1e-12
    )
    with pytest.raises(ValueError, match="both sides of 0"):
        flattener.transform(IMAGES)
    with pytest.raises(ValueError, match="both sides of 0"):
        flattener.transform([Image.fromarray(IMAGES[0])])
    with pytest.raises(ValueError, match="both sides of 0"):
        ImageFlattener(8).fit_transform(IMAGES / 50 - 2.5)


def test_scale_and_dtype():
    rows = ImageFlattener(scale=16, dtype=np.float32).fit_transform(IMAGES)
    assert_array_equal(rows, IMAGES.reshape(4, -1) / np.float32(16), strict=True)


@pytest.mark.parametrize("shape", [(3, 20, 24), (10, 48, 3), (20, 24), (20, 24, 4)])
def test_another_layout_is_refused_with_both_shapes(shape):
    with pytest.raises(ValueError, match="has shape") as error:
        ImageFlattener().fit(IMAGES).transform(np.zeros((2, *shape), np.uint8))
    assert str(shape) in str(error.value)
    assert "(20, 24, 3)" in str(error.value)


def test_a_lone_image_or_a_ragged_list_is_explained():
    flattener = ImageFlattener().fit(IMAGES)
    for method in (flattener.transform, flattener.fit):
        with pytest.raises(ValueError, match=r"image\[None\]"):
            method(IMAGES[0])
        with pytest.raises(TypeError, match=r"\[image\]"):
            method("cat.jpg")
        with pytest.raises(ValueError, match="Item 1 has shape"):
            method([IMAGES[0], IMAGES[1, :5]])


def test_paths_and_pictures_are_read_at_the_fitted_shape(tmp_path):
    path = tmp_path / "a.png"
    picture = Image.fromarray(IMAGES[0])
    picture.save(path)
    flattener = ImageFlattener().fit(IMAGES)
    for batch in ([path, str(path), picture, IMAGES[0]], pd.Series([str(path)] * 4)):
        assert_array_equal(flattener.transform(batch), ROWS[[0] * 4])
    grey = ImageFlattener().fit(IMAGES[..., 0]).transform([path])
    assert_array_equal(grey, np.reshape(picture.convert("L"), (1, -1)) / 255)
    assert ImageFlattener().fit([path]).image_shape_ == (64, 64, 3)


def test_size_resizes_arrays_as_it_does_files():
    expected = np.reshape(Image.fromarray(IMAGES[0]).resize((6, 8)), -1) / 255
    for batch in (IMAGES, IMAGES / 255, [IMAGES[0], IMAGES[1, :9]]):
        assert_array_equal(ImageFlattener((8, 6)).fit_transform(batch)[0], expected)


def test_large_batches_in_any_memory_order():
    images = np.asfortranarray(np.tile(IMAGES, (200, 1, 1, 1)))
    assert_array_equal(ImageFlattener().fit_transform(images), np.tile(ROWS, (200, 1)))


def test_feature_names():
    frame = ImageFlattener().set_output(transform="pandas").fit_transform(IMAGES)
    assert frame["pixel_3_7_2"].tolist() == list(IMAGES[:, 3, 7, 2] / 255)


def test_threads_may_share_images_that_are_not_read_yet(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    flattener = ImageFlattener(8).fit(np.array([str(tmp_path / "a.png")], "T"))
    images = [Image.open(tmp_path / "a.png") for _ in range(8)]
    with ThreadPoolExecutor(3) as pool:
        for rows in pool.map(flattener.transform, [images] * 3):
            assert_array_equal(rows, flattener.transform([noise] * 8))
