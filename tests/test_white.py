"""One value of white for a set, by one rule for files and arrays."""

import struct

import h5py
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.pipeline import make_pipeline
from test_photos import write_png

from sklearn_catlr import GDLogisticRegression, ImageFlattener
from sklearn_catlr.io import (
    load_h5,
    load_image_folder,
    load_image_table,
    load_model,
    read_images,
    save_model,
)

RAMP = np.linspace(0, 1, 256).reshape(16, 16)
LEVELS = np.arange(256).reshape(16, 16)


def tiffs(folder, *arrays, **options):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index}.tif" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        tifffile.imwrite(path, array, **options)
    return paths


def grey(paths, **options):
    return read_images(paths, 16, **options)[..., 0].astype(int)


@pytest.mark.parametrize(("white", "peaks"), [(255, (250, 260)), (1, (0.3, 1.02))])
def test_float_files_share_one_white(tmp_path, white, peaks):
    arrays = [(RAMP * peak).astype("f4") for peak in peaks]
    paths, expected = tiffs(tmp_path, *arrays), np.minimum(np.array(arrays) / white, 1)
    assert_allclose(grey(paths), 255 * expected, atol=0.51)
    rows = ImageFlattener(16).fit_transform(paths)
    assert_allclose(rows[:, ::3], expected.reshape(2, -1), atol=0.002)


def test_a_dark_file_is_read_by_the_white_stored_with_the_model(tmp_path):
    paths = tiffs(tmp_path, *((RAMP * peak).astype("u2") for peak in (60_000, 200)))
    pipe = make_pipeline(ImageFlattener(16), GDLogisticRegression()).fit(paths, [0, 1])
    save_model(tmp_path / "a.h5", pipe)
    assert load_model(tmp_path / "a.h5")[0].transform(paths[1:]).max() == 1 / 255
    with pytest.raises(ValueError, match=r"1\.tif.*0\.\.200.*scale="):
        ImageFlattener().fit(np.zeros((2, 16, 16), "u1")).transform(paths[1:])


@pytest.mark.parametrize(
    ("dtype", "peak", "stray"),
    [
        ("u2", 1023, 0),
        ("u2", 4095, 0),
        ("u2", 4095, 65535),
        ("u2", 16383, 0),
        ("i4", 255, 60_000),
        ("f4", 4095, 0),
        ("f4", 3, 0),
        ("f4", 0.01, 0),
    ],
)
def test_other_ranges_ask_for_the_scale_and_then_keep_their_contrast(
    tmp_path, dtype, peak, stray
):
    images = np.stack([RAMP * peak] * 2).astype(dtype)
    images[0, -1, -1] = stray or peak
    paths, table = tiffs(tmp_path / "a", *images), tmp_path / ".labels.csv"
    table.write_text("".join(f"{path},a\n" for path in paths))
    for reader in (
        lambda **scale: load_image_table(table, size=16, **scale).images[1, ..., 0],
        lambda **scale: read_images(paths, 16, **scale)[1, ..., 0],
        lambda **scale: load_image_folder(tmp_path, size=16, **scale).images[1, ..., 0],
        lambda **scale: 255 * ImageFlattener(16, **scale).fit_transform(paths)[1, ::3],
        lambda **scale: 255 * ImageFlattener(**scale).fit_transform(images)[1],
    ):
        with pytest.raises(ValueError, match="scale="):
            reader()
        assert_allclose(reader(scale=peak).reshape(16, 16), LEVELS, atol=1)


def test_low_counts_keep_every_level_in_files_and_arrays(tmp_path):
    counts = (6 + LEVELS % 34).astype("u2")
    assert_array_equal(grey(tiffs(tmp_path, counts))[0], counts)
    assert_allclose(ImageFlattener().fit_transform(counts[None])[0] * 255, counts.flat)


@pytest.mark.parametrize("kind", ["<", ">", "zlib", "png", "alpha"])
def test_16_bit_colour_keeps_its_low_bytes(tmp_path, kind):
    counts = np.dstack([RAMP * 4095, RAMP.T * 4095, 0 * RAMP]).astype("u2")
    if kind == "png":
        rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in counts)
        paths = [write_png(tmp_path / "a.png", (16, 16), 16, 2, rows)]
    elif kind == "alpha":
        opaque = np.dstack([counts, np.full((16, 16), 65535, "u2")])
        paths = tiffs(tmp_path, opaque, photometric="rgb", extrasamples=[2])
    else:
        options = {"compression": kind} if kind == "zlib" else {"byteorder": kind}
        paths = tiffs(tmp_path, counts, photometric="rgb", **options)
    with pytest.raises(ValueError, match=r"0\.\.4095"):
        read_images(paths)
    assert_array_equal(
        read_images(paths, 16, scale=4095)[0], np.rint(counts / 4095 * 255)
    )


def test_a_12_bit_tiff_states_its_own_white(tmp_path):
    counts = np.rint(RAMP * 4095).astype(int).ravel()
    pixels = bytes.fromhex("".join(f"{count:03x}" for count in counts))
    tags = {
        256: 16,
        257: 16,
        258: 12,
        259: 1,
        262: 1,
        273: 8,
        278: 16,
        279: len(pixels),
    }
    table = b"".join(struct.pack("<HHII", tag, 4, 1, v) for tag, v in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(pixels))
    path = tmp_path / "a.tif"
    path.write_bytes(head + pixels + struct.pack("<H", len(tags)) + table + bytes(4))
    assert_array_equal(grey([path])[0], LEVELS)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_white_is_zero_at_any_depth(tmp_path, dtype, white):
    stored = (LEVELS * (white / 255)).astype(dtype)
    paths = tiffs(tmp_path, stored, photometric="miniswhite")
    assert_array_equal(grey(paths)[0], 255 - LEVELS)


def test_one_pixel_just_past_white_changes_no_other():
    images = np.stack([LEVELS] * 3).astype("i4")
    clean = ImageFlattener().fit_transform(images)
    images[0, 0, 0] = 256
    assert_array_equal(ImageFlattener().fit_transform(images)[1:], clean[1:])


@pytest.mark.parametrize(("white", "count"), [(255, 1), (1, 20)])
def test_a_model_of_signed_floats_refuses_plain_pixels(tmp_path, white, count):
    images = np.stack([RAMP] * 20)
    pipe = make_pipeline(ImageFlattener(), GDLogisticRegression())
    save_model(tmp_path / "a.h5", pipe.fit(2 * images - 1, np.arange(20) % 2))
    for model in (pipe, load_model(tmp_path / "a.h5")):
        with pytest.raises(ValueError, match=rf"0\.\.{white}, where -1\.\.1"):
            model.predict(white * images[:count])
        assert model[0].transform(images[:1]).max() == 1  # one image may be that bright


def test_a_scale_for_deep_images_spares_bytes():
    deep, levels = (RAMP * 4095).astype("u2"), LEVELS.astype("u1")
    flattener = ImageFlattener(scale=4095).fit(deep[None])
    rows = flattener.transform([deep, levels, Image.fromarray(levels)])
    assert_allclose(rows, [RAMP.ravel()] * 3, atol=1e-3)


@pytest.mark.parametrize("peak", [63, 4095])
def test_every_command_takes_the_scale(catlr, tmp_path, monkeypatch, peak):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, ramp in (("down", RAMP), ("across", RAMP.T)):
        noisy = ramp * rng.uniform(0.8, 1, (5, 16, 16)) * peak
        tiffs(tmp_path / "deep" / name, *noisy.astype("u2"))
    fit = ("--size", 16, "--learning-rate", 0.01, "--iterations", 50)
    assert catlr("pack", "deep", "bytes.h5", "--size", 16, "--scale", peak)[0] == 0
    assert load_h5("bytes.h5").images.max() > 240
    assert catlr("train", "bytes.h5", *fit, "-o", "of_bytes.h5")[0] == 0
    assert catlr("train", "deep", *fit, "-o", "of_deep.h5", "--scale", peak)[0] == 0
    of_bytes, of_deep = (load_model(name)[-1] for name in ("of_bytes.h5", "of_deep.h5"))
    assert_allclose(of_deep.coef_, of_bytes.coef_)
    for command in ("evaluate", "predict"):
        status, _, err = catlr(command, "of_bytes.h5", "deep")
        assert (status, "--scale" in err, "scale=" in err) == (1, True, False)
        stated = catlr(command, "of_bytes.h5", "deep", "--scale", peak)
        assert stated == catlr(command, "of_deep.h5", "deep")
        assert stated[0] == 0


def test_counts_in_a_file_ask_for_the_scale(catlr, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        noise = np.random.default_rng(0).integers(0, 4096, (20, 8, 8), "u2")
        file["x"], file["y"] = noise, np.arange(20) % 2
    assert "--scale" in catlr("train", tmp_path / "a.h5")[2]
    report = ("--report", tmp_path / "r.png", "--learning-rate", 0.01)
    assert catlr("train", tmp_path / "a.h5", "--scale", 4095, *report)[0] == 0
