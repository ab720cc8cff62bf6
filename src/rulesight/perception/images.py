"""Turns image files and arrays into 8-bit RGB, and scales them for the network."""

import io
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rulesight.errors import RulesightError
from rulesight.perception.opencv import cv2

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 512 * 2**20
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_PNG_ENDING = b"IEND\xaeB`\x82"

# Pillow warns only of images that are over our own limit, which has its own message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: Path) -> np.ndarray:
    """An image file as upright (height, width, 3) uint8 RGB, with white behind transparency."""
    return decode_image(read_image_bytes(path), path)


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
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if _is_plain_png(image, content):
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
            if pixels is None:
                raise ValueError("its pixels do not decode")
            return pixels
        ImageOps.exif_transpose(image, in_place=True)
        return _pixels(image)
    except Image.DecompressionBombError:
        problem = f"is over the limit of {MAX_PIXELS // 10**6} million pixels. Scale it down"
    except UnidentifiedImageError:
        problem = "is not a readable PNG, JPEG, WebP, BMP or TIFF image. Replace or remove it"
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        problem = f"is cut off or damaged ({error}). Replace or remove it"
    raise RulesightError(f"{path} {problem}.")


def rgb_from_pil(image: Image.Image) -> np.ndarray:
    """Like `read_image`, for an image that Pillow holds."""
    return _pixels(ImageOps.exif_transpose(image))


def _is_plain_png(image: Image.Image, content: bytes) -> bool:
    """Whether OpenCV, which is faster, reads all that matters in this file without complaint."""
    plain = image.format == "PNG" and image.mode == "RGB" and image.info.keys() <= {"dpi"}
    return plain and content.endswith(_PNG_ENDING)


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):  # Pillow's own conversion would clip 16-bit grey.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "F":
        return as_rgb(np.dstack([np.asarray(image)] * 3))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return as_rgb(np.asarray(image if image.mode == mode else image.convert(mode)))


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
