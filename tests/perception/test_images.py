import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from rulesight.errors import RulesightError, RulesightWarning
from rulesight.perception.images import as_rgb, fit_square, read_image, rgb_from_pil

SUFFIXES = ["png", "JPG", "webp", "bmp", "tiff", "avif", "jp2"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_format_reads_as_rgb(figure, tmp_path, suffix):
    path = tmp_path / f"à côté.{suffix}"
    Image.fromarray(figure[:300]).save(path)
    image = read_image(path)
    assert image.dtype == np.uint8
    assert np.abs(image.astype(int) - figure[:300]).mean() < 2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_off_file_is_named(figure, tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(figure).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(RulesightError, match=path.name):
        read_image(path)


def test_damaged_empty_and_missing_files_are_named(figure, tmp_path):
    Image.fromarray(figure).save(tmp_path / "damaged.png")
    content = (tmp_path / "damaged.png").read_bytes()
    (tmp_path / "damaged.png").write_bytes(content[:100] + bytes(200) + content[300:])
    (tmp_path / "empty.png").touch()
    for name in ("damaged.png", "empty.png", "missing.png"):
        with pytest.raises(RulesightError, match=name):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tiff"])
def test_exif_rotation_is_applied(figure, tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(figure[:300])).save(tmp_path / f"turned.{suffix}", exif=exif)
    assert np.abs(read_image(tmp_path / f"turned.{suffix}").astype(int) - figure[:300]).mean() < 2


def test_transparency_becomes_white(tmp_path):
    rgba = np.array([[[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 255, 51]]], np.uint8)
    Image.fromarray(rgba).save(tmp_path / "alpha.png")
    assert read_image(tmp_path / "alpha.png").tolist() == [
        [[255] * 3, [255, 0, 0], [204, 204, 255]]
    ]

    palette = Image.fromarray(np.array([[0, 1]], np.uint8))
    palette.putpalette([0, 0, 0, 255, 0, 0])
    palette.save(tmp_path / "palette.png", transparency=0)
    Image.fromarray(rgba[:, :2, :3]).save(tmp_path / "keyed.png", transparency=(0, 0, 0))
    for name in ("palette.png", "keyed.png"):
        assert read_image(tmp_path / name).tolist() == [[[255] * 3, [255, 0, 0]]]


def both_ways(path):
    return read_image(path), rgb_from_pil(Image.open(path))


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bit_files_are_scaled_by_the_bits_in_use(figure, tmp_path, suffix, bits, channels):
    path, figure = tmp_path / f"deep.{suffix}", figure[..., [0, 0, 0]] if channels == 1 else figure
    deep = np.rint(figure[..., ::-1] / 255 * (2**bits - 1))
    opaque = np.full(figure.shape[:2], 2**16 - 1)
    cv2.imwrite(str(path), np.dstack([deep, opaque])[..., :channels].astype(np.uint16))
    for pixels in both_ways(path):
        assert np.array_equal(pixels, figure)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("uint16", 65535),
        ("int16", 4095),
        ("int32", 255),
        ("int32", 65535),
        ("int32", 2**31 - 1),
        ("uint32", 2**32 - 1),
        ("float32", 1),
        ("float32", 255),
        ("float32", 65535),
    ],
)
def test_deep_grey_reads_alike_as_a_file_and_as_an_object(figure, tmp_path, dtype, white):
    cv2.imwrite(str(path := tmp_path / "deep.tiff"), (figure[..., 0] / 255 * white).astype(dtype))
    (loaded := Image.open(path)).load()
    for pixels in (*both_ways(path), rgb_from_pil(loaded)):
        assert np.array_equal(pixels, figure[..., [0, 0, 0]])


@pytest.mark.parametrize("values", [[-1, 1], [0, 3.5], [0, np.nan], [0, np.inf], [0, 1e12]])
def test_values_with_no_clear_black_and_white_are_named(tmp_path, values):
    image = Image.fromarray(np.array([values], np.float32))
    image.save(tmp_path / "odd.tiff")
    with pytest.raises(RulesightError, match=r"odd.tiff: its values run from"):
        read_image(tmp_path / "odd.tiff")
    with pytest.raises(RulesightError, match="A PIL image: its values run from"):
        rgb_from_pil(image)


def test_colours_that_pillow_has_already_lost_are_named(figure, tmp_path):
    cv2.imwrite(str(tmp_path / "twelve.png"), figure.astype(np.uint16) * 16)
    with pytest.warns(RulesightWarning, match="give the file's path"):
        rgb_from_pil(Image.open(tmp_path / "twelve.png").copy())


def test_a_pil_image_is_read_as_it_now_is(figure, tmp_path):
    Image.fromarray(figure).save(tmp_path / "figure.png")
    image = Image.open(tmp_path / "figure.png")
    image.putpixel((0, 0), (1, 2, 3))
    assert rgb_from_pil(image)[0, 0].tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [8_001, 10_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.new("RGB", (1, 1)).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(RulesightError, match=r"huge.png is over the limit of 64 million"):
        read_image(path)


def test_arrays_may_be_floats_or_wider_integers(figure):
    assert np.array_equal(as_rgb(figure / 255), figure)
    assert np.array_equal(as_rgb(figure.astype(int)), figure)


@pytest.mark.parametrize(
    "array",
    [np.zeros((8, 8)), np.zeros((3, 8, 8)), np.full((8, 8, 3), 200.0), np.full((8, 8, 3), np.nan)],
)
def test_other_arrays_are_refused(array):
    with pytest.raises(RulesightError, match="image array"):
        as_rgb(array)


def test_a_wide_image_is_padded_with_its_background(figure):
    square = fit_square(figure[:220], 128)
    assert square.shape == (128, 128, 3)
    assert (square[71:] == figure[0, 0]).all()


def test_missing_system_libraries_are_named(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import rulesight.perception"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "libgl1 libglib2.0-0" in result.stderr
