"""Turns image files and arrays into 8-bit RGB, and scales them for the network."""

import io
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import BITSPERSAMPLE, SAMPLEFORMAT, TiffImageFile

from rulesight.errors import RulesightError, warn
from rulesight.perception.opencv import cv2

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 512 * 2**20
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "AVIF", "JPEG2000")
_PNG_DEPTH_AT = 24
_QUARTER_TURNS = (5, 6, 7, 8)
_USUAL_DEPTHS = (1, 8, 10, 12, 14, 16, 24, 31, 32)  # Bits that a sample may fill of its room.
_OVERSHOOT = 0.25  # Of white. Resampling takes floats that far past black and white.
_DIMMEST = 1 / 16  # Of white.


def read_image(path: Path) -> np.ndarray:
    """An image file as upright (height, width, 3) uint8 RGB, with white behind transparency."""
    return decode_image(read_image_bytes(path), path)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height of the upright image, without decoding it."""
    content = read_image_bytes(path)
    with _naming_faults(str(path)):
        image = _open(content)
        # Pillow would decode a PNG to look for a late EXIF block.
        upright = image.format == "PNG" and "exif" not in image.info
        turned = not upright and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    # Pillow gives a TIFF's size upright already.
    return image.size[::-1] if turned and image.format != "TIFF" else image.size


def read_image_bytes(path: Path) -> bytes:
    """An image file's content, still encoded."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise RulesightError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB an image.")
        return path.read_bytes()
    except OSError as error:
        raise RulesightError(f"Cannot read {path}: {error.strerror}.") from None


def decode_image(content: bytes, path: Path) -> np.ndarray:
    """Like `read_image`, for content that is read already. ``path`` is for messages."""
    with _naming_faults(str(path)):
        image = _open(content)
        _check_size(image)
        if _has_deep_colour(image, content):
            return _deep_colour_pixels(content)
        return _pixels(image)


def rgb_from_pil(image: Image.Image) -> np.ndarray:
    """Like `read_image`, for an image that Pillow holds."""
    file = getattr(image, "filename", "")
    if file and image.format in ("PNG", "TIFF") and _is_unread(image) and Path(file).is_file():
        return read_image(Path(os.fsdecode(file)))  # Pillow would drop the low bits of colours.
    name = os.fsdecode(file) or "A PIL image"
    with _naming_faults(name):
        _check_size(image)
        pixels = _pixels(image)
    if 0 < pixels.max() < 256 * _DIMMEST:
        message = (
            f"{name} is nearly black. If its file has 10 or 12 bits a colour, Pillow has dropped "
            "most of them: give the file's path instead."
        )
        warn(message)
    return pixels


def _open(content: bytes) -> Image.Image:
    # The caller's ultralytics replaces Image.open with one that runs pip when a file is unreadable.
    pillows_own = getattr(sys.modules.get("ultralytics.utils.patches"), "_image_open", Image.open)
    return pillows_own(io.BytesIO(content), formats=FORMATS)


def _is_unread(image: Image.Image) -> bool:
    """Whether the image is still its file's first frame, unchanged."""
    return bool(getattr(image, "tile", None)) and image.tell() == 0


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except RulesightError as error:
        raise RulesightError(f"{name}: {error}") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        limit = f"{MAX_PIXELS // 10**6} million pixels"
        raise RulesightError(f"{name} is over the limit of {limit}. Scale it down.") from None
    except UnidentifiedImageError:
        raise RulesightError(
            f"{name} is not a readable PNG, JPEG, WebP, AVIF, JPEG 2000, BMP or TIFF image. "
            "Replace or remove it. A TIFF in colour must have whole numbers of 8 or 16 bits."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
        raise RulesightError(
            f"{name} is cut off or damaged ({error}). Replace or remove it."
        ) from None


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _has_deep_colour(image: Image.Image, content: bytes) -> bool:
    """Whether the file has 16 bits a colour, of which Pillow would keep only the upper 8."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImageFile):
        return 16 in image.tag_v2.get(BITSPERSAMPLE, ())
    return image.format == "PNG" and content[_PNG_DEPTH_AT] == 16


def _decode_with_opencv(content: bytes, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels


def _deep_colour_pixels(content: bytes) -> np.ndarray:
    samples = _decode_with_opencv(content, cv2.IMREAD_UNCHANGED)
    if samples.shape[2] == 3:  # Only without its alpha does OpenCV turn an image upright.
        samples = _decode_with_opencv(content, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        return as_rgb(_eight_bits(samples[..., ::-1]))
    return as_rgb(np.dstack([_eight_bits(samples[..., 2::-1]), _eight_bits(samples[..., 3])]))


def _pixels(image: Image.Image) -> np.ndarray:
    # Pillow reads unsigned 32-bit samples as signed ones. Format 1, the default, is unsigned.
    unsigned = isinstance(image, TiffImageFile) and 1 in image.tag_v2.get(SAMPLEFORMAT, (1,))
    if image.getexif():  # Else this would only copy the pixels.
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip deep grey at 255.
        samples = np.asarray(image)
        wrapped = unsigned and samples.dtype == np.int32
        image = Image.fromarray(_eight_bits(samples.view(np.uint32) if wrapped else samples))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return as_rgb(np.asarray(image if image.mode == mode else image.convert(mode)))


def _eight_bits(samples: np.ndarray) -> np.ndarray:
    """Files do not say how much of their range is used: a 12-bit camera writes 16-bit files.

    So white is the top of the smallest usual range that holds the samples.
    """
    darkest, brightest = float(samples.min()), float(samples.max())
    slack = _OVERSHOOT if samples.dtype.kind == "f" else 0
    whites = (2**bits - 1 for bits in _USUAL_DEPTHS)
    white = next((white for white in whites if brightest <= white * (1 + slack)), None)
    if white is None or darkest < -white * slack or 1 + slack < brightest < white * _DIMMEST:
        raise RulesightError(
            f"its values run from {darkest:g} to {brightest:g}, which does not tell what is black "
            "and what is white. Save it with 8 bits a colour."
        )
    return np.rint(samples * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def as_rgb(array: np.ndarray) -> np.ndarray:
    """RGB or RGBA pixels, as integers to 255 or floats to 1, as (height, width, 3) uint8."""
    array = np.asarray(array)
    if array.ndim != 3 or array.shape[2] not in (3, 4) or array.size == 0:
        raise RulesightError(
            f"An image array must have the shape (height, width, 3 or 4), not {array.shape}."
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise RulesightError(f"An image array is over the limit of {MAX_PIXELS:,} pixels.")
    if array.dtype != np.uint8:
        white = 1 if array.dtype.kind == "f" else 255
        if array.dtype.kind not in "fiu" or not 0 <= array.min() <= array.max() <= white:
            raise RulesightError(
                "An image array must hold integers from 0 to 255, or floats from 0 to 1."
            )
        array = np.rint(array * np.float32(255 / white)).astype(np.uint8)
    array = np.ascontiguousarray(array)
    return array if array.shape[2] == 3 else _over_white(array)


def _over_white(rgba: np.ndarray) -> np.ndarray:
    rgb = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    alpha = cv2.extractChannel(rgba, 3)
    if alpha.min() == 255:
        return rgb
    return 255 - cv2.multiply(255 - rgb, cv2.merge([alpha] * 3), scale=1 / 255)


def blank_image(height: int, width: int, color: Sequence[int] | np.ndarray) -> np.ndarray:
    """An image of one colour."""
    image = np.empty((height, width, 3), np.uint8)
    image[0] = color
    image[1:] = image[0]  # Copying rows is many times faster than broadcasting three bytes.
    return image


def scale_image(image: np.ndarray, side: int) -> np.ndarray:
    """The image with its longer side scaled to ``side`` pixels."""
    longer = max(image.shape[:2])
    height, width = (max(1, round(length * side / longer)) for length in image.shape[:2])
    # Halving is several times faster than averaging over areas of any other size.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    method = cv2.INTER_AREA if longer > side else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


def fit_square(image: np.ndarray, side: int) -> np.ndarray:
    """The image scaled into the top left of a square, whose rest has the colour of its rim."""
    scaled = scale_image(image, side)
    height, width = scaled.shape[:2]
    if height == width:
        return scaled
    rim = np.concatenate([scaled[0], scaled[-1], scaled[:, 0], scaled[:, -1]])
    square = blank_image(side, side, np.median(rim, axis=0))
    square[:height, :width] = scaled
    return square
