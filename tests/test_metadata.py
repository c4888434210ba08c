"""Metadata, and the way that a file is opened, must not spoil good pixels."""

import struct
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, PngImagePlugin
from test_photos import SCENE, STORED, read

from sklearn_catlr import ImageFlattener
from sklearn_catlr.io import read_images


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_an_uncompressed_tiff_on_its_side_comes_upright(tmp_path, mode, orientation):
    for name, turn in (("plain.tif", 1), ("turned.tif", orientation)):
        picture = Image.fromarray(STORED[turn])
        if mode == "I;16":
            picture = Image.fromarray(STORED[turn][..., 0] * np.uint16(257))
        picture.convert(mode, dither=0).save(tmp_path / name, exif=turned(turn))
    expected = read(tmp_path / "plain.tif")
    assert_array_equal(read(tmp_path / "turned.tif"), expected)
    with Image.open(tmp_path / "turned.tif") as picture:
        assert_array_equal(read(picture), expected)


def test_one_bad_tag_does_not_hide_the_orientation(tmp_path):
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6)
    tags += struct.pack("<HHI4s", 0x011A, 2, 3, b"72")  # XResolution, as text
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    Image.fromarray(STORED[6]).save(tmp_path / "a.jpg", exif=exif)
    assert np.abs(read(tmp_path / "a.jpg") - SCENE).mean() < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("junk", [b"junk" * 9, b"II*\0", b"II*\0\x08\0\0\0\xff\xffab"])
def test_junk_for_exif_and_profile(tmp_path, suffix, junk):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(SCENE).save(path, exif=b"Exif\0\0" + junk, icc_profile=junk)
    assert np.abs(read(path) - SCENE).mean() < 5


def test_a_stub_of_a_jpeg_segment(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(STORED[6]).save(path, exif=turned(6))
    path.write_bytes(b"\xff\xd8\xff\xee\0\7Adobe" + path.read_bytes()[2:])
    assert np.abs(read(path) - SCENE).mean() < 5


def test_a_png_with_huge_or_damaged_metadata(tmp_path):
    path, text = tmp_path / "a.png", PngImagePlugin.PngInfo()
    xmp = 'tiff:Orientation="6"' + " " * 1_500_000
    text.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    Image.fromarray(STORED[6]).save(path, pnginfo=text)
    assert_array_equal(read(path), SCENE)

    Image.fromarray(STORED[8]).save(path, exif=turned(8), dpi=(72, 72))
    path.write_bytes(path.read_bytes().replace(b"pHYs\0", b"pHYs\1"))
    assert_array_equal(read(path), SCENE)

    Image.fromarray(SCENE).save(path, icc_profile=ADOBE_RGB)
    expected = read(path)
    Image.fromarray(SCENE).save(path, icc_profile=ADOBE_RGB + bytes(1_500_000))
    assert_array_equal(read(path), expected)


def fixed_point(*numbers):
    return b"".join(struct.pack(">i", round(65536 * number)) for number in numbers)


def profile(device, space, connection, tags):
    """Return an ICC profile with these tags."""
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    head = struct.pack(">I4xI", start + len(body), 0x02100000)
    head += device + space + connection + bytes(12) + b"acsp" + bytes(28)
    head += fixed_point(0.9642, 1, 0.8249)
    return head.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def power_curve(gamma):
    return b"curv" + struct.pack(">4xIH", 1, round(256 * gamma))


# Adobe RGB (1998)'s primaries, adapted to D50.
PRIMARIES = {
    b"r": (0.60974, 0.31111, 0.01947),
    b"g": (0.20528, 0.62567, 0.06087),
    b"b": (0.14919, 0.06322, 0.74457),
}
ADOBE_RGB = profile(
    b"mntr",
    b"RGB ",
    b"XYZ ",
    {c + b"XYZ": b"XYZ " + bytes(4) + fixed_point(*p) for c, p in PRIMARIES.items()}
    | {c + b"TRC": power_curve(563 / 256) for c in PRIMARIES},
)


def srgb(linear):
    return 255 * (1.055 * np.asarray(linear) ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_wide_gamut_photo_comes_as_srgb(tmp_path, suffix):
    path, colour = tmp_path / f"a.{suffix}", (180, 100, 60)
    Image.new("RGB", (16, 16), colour).save(path, icc_profile=ADOBE_RGB, quality=100)
    r, g, b = (np.array(colour) / 255) ** (563 / 256)
    expected = srgb([1.39836 * r - 0.39836 * g, g, 1.04293 * b - 0.04293 * g])
    assert_allclose(read(path)[0, 0], expected, atol=2)


def test_grey_and_cmyk_profiles_apply_and_an_unsuited_one_does_not(tmp_path):
    path = tmp_path / "a.tif"
    linear = profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": power_curve(1)})
    Image.new("L", (4, 4), 51).save(path, icc_profile=linear)
    assert_allclose(read(path), srgb(0.2), atol=1)
    Image.new("RGB", (4, 4), (9, 99, 199)).save(path, icc_profile=linear)
    assert read(path)[0, 0].tolist() == [9, 99, 199]

    # A press on which all four inks print black, and any fewer a neutral grey.
    ramp, corners = (
        bytes(range(256)),
        b"\xff\x80\x80" + b"\x40\x80\x80" * 14 + b"\0\x80\x80",
    )
    table = b"mft1" + bytes(4) + b"\4\3\2\0" + fixed_point(*np.eye(3).ravel())
    table += ramp * 4 + corners + ramp * 3
    press = profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})
    Image.new("CMYK", (4, 4), (255, 0, 0, 0)).save(path, icc_profile=press)
    assert_allclose(read(path), srgb(((64 / 2.55 + 16) / 116) ** 3), atol=2)


def test_an_srgb_profile_changes_nothing(tmp_path):
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    noise = np.random.default_rng(0).integers(0, 256, SCENE.shape, np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png", icc_profile=icc)
    assert_array_equal(read(tmp_path / "a.png"), noise)


@pytest.mark.parametrize("suffix", ["avif", "heic"])
def test_damage_in_a_modern_format_names_the_file(tmp_path, suffix):
    path, noise = tmp_path / f"a.{suffix}", np.random.default_rng(0).bytes(64 * 64 * 3)
    picture = Image.frombytes("RGB", (64, 64), noise)
    (pillow_heif.from_pillow(picture) if suffix == "heic" else picture).save(path)
    whole = path.read_bytes()
    data = whole.index(b"mdat") + 4
    for damaged in (whole[:data].ljust(len(whole), b"\xff"), whole[:-300], whole[:60]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"(?s)a\.{suffix}.*replace or remove"):
            read(path)


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (
            np.ones((8, 8, 3), "f4"),
            {"photometric": "rgb"},
            "3 channels of 32-bit float",
        ),
        (np.ones((8, 8), "f8"), {}, "64-bit float"),
        (np.ones((8, 8, 7), "u1"), {"planarconfig": "contig"}, "7 channels"),
    ],
)
def test_a_tiff_beyond_pillow_gets_its_true_cause(tmp_path, pixels, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    with pytest.raises(ValueError, match=rf"a\.tif.*TIFF.*{cause}.*save it as"):
        read(tmp_path / "a.tif")


def test_deep_colour_in_planes_is_read_whole_where_pillow_can(tmp_path):
    planes = np.random.default_rng(0).integers(0, 4096, (3, 8, 8), np.uint16)
    tifffile.imwrite(
        path := tmp_path / "a.tif", planes, photometric="rgb", planarconfig=2
    )
    flattener = ImageFlattener(8, scale=4095)
    with Image.open(path) as image:
        is_scrambled = image.tile[0].args[0] == "R"
    if is_scrambled:
        with pytest.raises(ValueError, match=r"a\.tif.*TIFF.*planes.*save it as"):
            flattener.fit_transform([path])
    else:
        expected = planes.transpose(1, 2, 0).reshape(1, -1) / 4095
        assert np.abs(flattener.fit_transform([path]) - expected).max() < 1 / 255


def test_simultaneous_reads_leave_the_warnings_filters_as_found(photos):
    paths, before = sorted(photos.glob("*/*.png")), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_images, [paths[: 1 + count] for count in range(30)] * 2))
    assert warnings.filters == before
