"""The predicates about groups and symmetry. Each cuts the quantity that a survey gives."""

import importlib
from typing import Any, NamedTuple

IN_SAME = "in_same_"  # with a group's name, the predicate for two of its members


class Survey(NamedTuple):
    """A function of a figure. It is imported when called, since describing a run needs no NumPy."""

    module: str
    function: str
    options: tuple[str, ...] = ()

    def __call__(self, figure: Any) -> Any:
        module = importlib.import_module(f"{__package__}.{self.module}")
        return getattr(module, self.function)(figure, *self.options)


class Tolerance(NamedTuple):
    """A threshold's start, its highest apt value, and its meaning. The groups of a ``fitted`` one
    are already better than chance, so that the start takes them all."""

    start: float
    highest: float
    wording: str
    fitted: bool = False


class Entry(NamedTuple):
    """``shown`` tells whether a figure gives cause to try the predicate. ``phrase`` is said of one
    object or of the figure, or stands between two objects, as ``converse`` does in the other order.
    Two objects of which it holds are in one ``group``."""

    predicate: str
    quantity: str
    survey: Survey
    objects: int
    noun: str
    shown: Survey
    tolerance: Tolerance
    phrase: str
    converse: str | None = None
    group: str | None = None


_STEP = Tolerance(0.165, 0.45, "joined by steps of less than {:.3g} of the image")
_GAP = Tolerance(0.03, 0.1, "joined across gaps of less than {:.3g} of the image")
_NEXT = Tolerance(0.04, 0.15, "a gap of less than {:.3g} of the image between the boxes")
_FIT = Tolerance(0.02, 0.03, "centres within {:.3g} of the image from it (root mean square)", True)
_SMOOTH = Tolerance(0.5, 0.8, "unexpected turns of less than {:.3g} radians", True)
_MATCH = Tolerance(0.01, 0.05, "centres within {:.3g} of the image from their images")


MIRROR_AXIS, SHOWS_MIRROR = (
    Survey("symmetry", "mirror_axis"),
    Survey("symmetry", "shows", ("mirror",)),
)
_SHOWS_SYMMETRIC_CLUSTERS = Survey("symmetry", "shows_symmetric_clusters")
SHOWS_ROWS, SHOWS_COLUMNS = Survey("clusters", "shows_rows"), Survey("clusters", "shows_columns")


def _by_proximity(group: str, quantity: str, noun: str, tolerance: Tolerance) -> Entry:
    survey, shown = Survey("clusters", quantity), Survey("clusters", f"shows_{group}s")
    phrase = f"is in the same {group} as"
    return Entry(IN_SAME + group, quantity, survey, 2, noun, shown, tolerance, phrase, group=group)


def _against(predicate: str, part: str, phrase: str, converse: str) -> Entry:
    quantity, noun = f"{part}_gap", f"gap in the {part}"
    survey, shown = Survey("clusters", quantity), Survey("clusters", "shows_stacks_or_rows")
    return Entry(predicate, quantity, survey, 2, noun, shown, _NEXT, phrase, converse)


def _along(kind: str, quantity: str, said: str, tolerance: Tolerance) -> tuple[Entry, Entry]:
    """That an object is on such a path, and that two are on the same."""
    functions = "error_of_each", "error_of_pairs", "shows"
    own, shared, shown = (Survey("paths", function, (kind,)) for function in functions)
    about, phrase = (f"error of the {kind}", shown, tolerance), f"is on the same {kind} as"
    return (
        Entry(f"in_{kind}", quantity, own, 1, *about, f"is on {said}"),
        Entry(IN_SAME + kind, f"shared_{quantity}", shared, 2, *about, phrase, group=kind),
    )


def _outlining(form: str) -> Entry:
    survey = Survey("paths", "error_of_each", ("outline", form))
    shown = Survey("paths", "shows", ("outline",))
    noun, phrase = f"error of the {form}'s outline", f"is on the outline of a {form}"
    return Entry(f"outlines_{form}", f"{form}_error", survey, 1, noun, shown, _FIT, phrase)


def _symmetries(kind: str, adjective: str) -> tuple[Entry, ...]:
    def entry(predicate: str, quantity: str, function: str, objects: int, phrase: str) -> Entry:
        survey, noun = Survey("symmetry", function, (kind,)), f"error of {kind} symmetry"
        shown = _SHOWS_SYMMETRIC_CLUSTERS if objects == 1 else Survey("symmetry", "shows", (kind,))
        return Entry(predicate, quantity, survey, objects, noun, shown, _MATCH, phrase)

    partner, within = f"is the {kind} partner of", f"is in a {adjective} cluster"
    return (
        entry(f"{kind}_symmetric", f"{kind}_error", "of_figure", 0, f"is {adjective}"),
        entry(f"{kind}_partners", f"{kind}_partner_error", "of_partners", 2, partner),
        entry(f"in_{kind}_symmetric_cluster", f"cluster_{kind}_error", "of_clusters", 1, within),
    )


ENTRIES = (
    _by_proximity("cluster", "cluster_step", "longest step", _STEP),
    _by_proximity("part", "part_gap", "widest gap", _GAP),
    _against("on_top_of", "stack", "is on top of", "is directly under"),
    _against("directly_left_of", "row", "is directly left of", "is directly right of"),
    *_along("line", "line_fit", "a line", _FIT),
    *_along("curve", "curve_error", "a smooth curve", _SMOOTH),
    *_along("outline", "outline_error", "an outline", _FIT),
    *map(_outlining, ("circle", "triangle", "square")),
    *_symmetries("mirror", "mirror-symmetric"),
    *_symmetries("rotation", "rotationally symmetric"),
)
