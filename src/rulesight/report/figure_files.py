"""Turns matplotlib's figures into files: PNG, or SVG and PDF, in which text stays text."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from rulesight.report.writing import SIGNATURE

VECTOR_FORMATS = ("svg", "pdf")
PNG_DPI = 144
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rulesight",  # the same figure gives the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a $ in a user's name is no formula
    "text.usetex": False,
}


def paper_style() -> AbstractContextManager[None]:
    """Texts must be made, and not only saved, within it."""
    return matplotlib.rc_context(_STYLE)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def file_content(figure: Figure, format_: str) -> bytes:
    """With our signature in a comment, so that a later figure may replace it."""
    content = io.BytesIO()
    notes: Any = {
        "png": {"Software": SIGNATURE},
        "svg": {"Date": None},
        "pdf": {"CreationDate": None},
    }
    with paper_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's name shows as boxes there
        # Asking for "tight" would draw everything twice.
        around = (
            figure.get_tightbbox().padded(0.1) if figure.get_layout_engine() is None else "tight"
        )
        figure.savefig(
            content, format=format_, dpi=PNG_DPI, bbox_inches=around, metadata=notes[format_]
        )
    if format_ == "png":
        return content.getvalue()
    if format_ == "svg":
        return content.getvalue().replace(b"?>\n", f"?>\n<!-- {SIGNATURE} -->\n".encode(), 1)
    # Only at its end can a PDF take a comment without moving what its index points to.
    body, last_word, ending = content.getvalue().rpartition(b"startxref")
    return body + f"% {SIGNATURE}\n".encode() + last_word + ending
