import re
import struct
import sys
import unicodedata
import zlib

import numpy as np
import pillow_heif
import pytest
from conftest import write_photos
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_catlr._images import decoding, diagnosis
from sklearn_catlr.io import load_image_folder, read_images

SCENE = np.zeros((32, 48, 3), np.uint8)
SCENE[:16, :16], SCENE[16:, 16:] = (250, 20, 20), (20, 20, 250)


def read(path, size=(32, 48)):
    return read_images([path], size)[0].astype(int)


def write_png(path, size, depth, colour_type, rows, key=b""):
    def chunk(name, data):
        crc = zlib.crc32(name + data)
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", crc)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, depth, colour_type, 0, 0, 0))
    body = chunk(b"tRNS", key) * bool(key) + chunk(b"IDAT", zlib.compress(rows))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + body + chunk(b"IEND", b""))
    return path


STORED = {
    1: SCENE,
    2: SCENE[:, ::-1],
    3: SCENE[::-1, ::-1],
    4: SCENE[::-1],
    5: SCENE.swapaxes(0, 1),
    6: np.rot90(SCENE),
    7: SCENE[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(SCENE, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_photos_come_upright(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation]).save(path, exif=exif)
    assert np.abs(read(path) - SCENE).mean() < 5
    with Image.open(path) as picture:
        assert_array_equal(read(picture), read(path))


def test_real_orientations_and_pngs(real_data):
    scenes = read_images(sorted((real_data / "photos").glob("*.jpg"))).astype(int)
    assert len(scenes) == 4
    assert np.abs(scenes - scenes[0]).mean() < 2
    for path in (real_data / "pngsuite").glob("*.png"):
        pixels = read(path, (32, 32))
        assert pixels.std() > 20, path
        assert path.name[0] != "t" or (pixels[0, 0] == 255).all(), path


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "CMYK"),
        ("a.jpg", "L"),
        ("a.png", "1"),
        ("a.gif", "P"),
        ("a.bmp", "RGB"),
        ("a.tif", "F"),
        ("a.tif", "I"),
        ("a.avif", "RGB"),
    ],
)
def test_modes_and_formats(tmp_path, name, mode):
    picture = Image.fromarray(SCENE).convert(mode)
    picture.save(tmp_path / name)
    for source in (tmp_path / name, picture):
        assert np.abs(read(source) - np.asarray(picture.convert("RGB"))).mean() < 5


@pytest.mark.parametrize("format", ["GIF", "MPO", "WEBP", "TIFF"])
def test_the_first_frame_is_read(tmp_path, format):
    first, second = Image.fromarray(SCENE), Image.fromarray(255 - SCENE)
    first.save(tmp_path / "a", format, save_all=True, append_images=[second])
    assert np.abs(read(tmp_path / "a") - SCENE).mean() < 5


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("level", [0, 100])
def test_16_bit_grey_is_rescaled(tmp_path, name, level):
    Image.fromarray(np.full((4, 4), level * 257 + 90, np.uint16)).save(tmp_path / name)
    assert (read(tmp_path / name) == level).all()


def test_alpha_is_laid_on_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 255, 128)).save(tmp_path / "alpha.png")
    assert_allclose(read(tmp_path / "alpha.png")[0, 0], [127, 127, 255], atol=1)
    Image.new("P", (4, 4)).save(tmp_path / "palette.gif", transparency=0)
    assert (read(tmp_path / "palette.gif") == 255).all()


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key"),
    [
        (4, 0, b"\x50", b"\0\5"),
        (8, 0, b"\5\0", b"\0\5"),
        (16, 0, b"\5\7\0\0", b"\5\7"),
        (8, 2, b"\5\5\5\0\0\0", b"\0\5" * 3),
        (16, 2, b"\5\7" * 3 + bytes(6), b"\5\7" * 3),
    ],
)
def test_a_colour_key_is_white(tmp_path, depth, colour_type, row, key):
    path = write_png(tmp_path / "a.png", (2, 1), depth, colour_type, b"\0" + row, key)
    assert read(path, (1, 2)).tolist() == [[[255] * 3, [0] * 3]]


def test_heic_with_and_without_its_extra(tmp_path, monkeypatch):
    path = tmp_path / "a.heic"
    pillow_heif.from_pillow(Image.fromarray(SCENE)).save(path, quality=95)
    assert np.abs(read(path) - SCENE).mean() < 5
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    uncached = decoding.formats.__wrapped__
    for module in (decoding, diagnosis):
        monkeypatch.setattr(module, "formats", uncached)
    with pytest.raises(ValueError, match=r"a\.heic.*heic extra"):
        read(path)


def test_108_megapixels_are_read_and_far_more_refused(tmp_path):
    Image.new("L", (12_000, 9000), 77).save(tmp_path / "big.jpg")
    assert (read(tmp_path / "big.jpg") == 77).all()
    with pytest.raises(ValueError, match=r"huge\.png.*179 megapixels"):
        read(write_png(tmp_path / "huge.png", (20_000, 20_000), 8, 0, b""))


@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_truncated_photo_is_named(photos, kept):
    path = photos / "dog" / "cut.jpg"
    Image.open(photos / "dog" / "0.png").resize((200, 200)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"cut\.jpg"):
        load_image_folder(photos)


def test_a_folder_as_people_keep_it(tmp_path):
    names = ["zebra/b.JPG", "zebra/2020/a.jpg", "café/猫.jpg"]
    names += [unicodedata.normalize("NFD", "café/z.jpeg")]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(SCENE).save(tmp_path / name)
    clutter = [".DS_Store", "zebra/._b.JPG", "zebra/2020/Thumbs.db", "__MACOSX/a.jpg"]
    for name in [
        *clutter,
        "zebra/.ipynb_checkpoints/a.jpg",
        "zebra/notes.txt",
        "README",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("no picture")
    (tmp_path / "zebra" / "loop").symlink_to(tmp_path)
    with pytest.warns(UserWarning, match="Skipped 2 files") as caught:
        data = load_image_folder(tmp_path, size=(8, 10))
    assert [warning.filename for warning in caught] == [__file__]
    assert data.labels.tolist() == ["café", "café", "zebra", "zebra"]
    assert data.paths[2:] == [str(tmp_path / names[1]), str(tmp_path / names[0])]
    assert data.images.shape == (4, 8, 10, 3)


def test_classes_are_matched_by_name(tmp_path):
    root = write_photos(tmp_path, 1, names=["cat"])
    data = load_image_folder(root, classes=["non-cat", "cat"])
    assert (data.target.tolist(), data.labels.tolist()) == ([1], ["cat"])
    with pytest.raises(ValueError, match="not among"):
        load_image_folder(root, classes=["dog", "fox"])


def test_the_wrong_level_or_an_empty_class_shows_the_layout(tmp_path):
    for split in ("train", "test"):
        write_photos(tmp_path / split, 1)
    (tmp_path / "test" / "fox").mkdir()
    for root, cause in (
        ("", "too high"),
        ("train/cat", "no class folders"),
        ("test", "fox has no"),
    ):
        with pytest.raises(ValueError, match=f"{cause}.*ROOT/cat/a.jpg"):
            load_image_folder(tmp_path / root)


def test_splits_by_other_names_are_no_classes(tmp_path):
    for split in ("training_set", "seg_test"):
        write_photos(tmp_path / split, 1)
    with pytest.raises(ValueError, match=r"too high; try .*training_set"):
        load_image_folder(tmp_path)


def test_a_class_may_be_called_train(tmp_path):
    root = write_photos(tmp_path, 1, names=["bus", "train"])
    assert load_image_folder(root).labels.tolist() == ["bus", "train"]


def test_an_empty_class_of_a_test_set_is_absent(catlr, photos, tmp_path):
    test, model = write_photos(tmp_path / "test", 2, names=["cat"]), tmp_path / "a.h5"
    for name in ("dog", "fox"):
        (test / name).mkdir()
    assert load_image_folder(test, classes=["cat", "dog"]).target.tolist() == [0, 0]
    fixed = ("--learning-rate", 0.001, "--iterations", 20)
    assert "2/2" in catlr("train", photos, "--test", test, *fixed, "-o", model)[1]
    assert "2/2" in catlr("evaluate", model, test)[1]

    Image.fromarray(SCENE).save(test / "dog" / "subject01.happy", "GIF")
    for command in (("train", test), ("predict", model, test / "dog")):
        assert re.search(r"no image suffix.*subject01\.happy", catlr(*command)[2])
