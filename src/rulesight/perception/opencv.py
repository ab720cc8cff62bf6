"""OpenCV, with a remedy in place of the loader's error when its system libraries are missing."""

from rulesight.errors import RulesightError

try:
    import cv2
except ImportError as error:
    raise RulesightError(
        f"OpenCV cannot be loaded ({error}). It needs the system libraries libGL and glib; "
        "on Debian or Ubuntu: apt-get install libgl1 libglib2.0-0"
    ) from None

__all__ = ["cv2"]
