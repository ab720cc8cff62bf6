"""The words for comparisons of quantities."""

from collections.abc import Sequence
from dataclasses import replace

from rulesight.logic.syntax import OPPOSITES, Atom, Comparison, Sign, Variable, number_text
from rulesight.report.english.grammar import indefinite, is_plural, word
from rulesight.report.english.statements import (
    Limit,
    Link,
    Pieces,
    Plain,
    Quality,
    Statement,
    likeness,
    negate,
)
from rulesight.valuation import geometry
from rulesight.valuation.descriptions import Cut, Description, Order, Quantity

_LEVELS = {
    "<": "below",
    ">": "above",
    "=<": "of at most",
    ">=": "of at least",
    "=:=": "of",
    "=\\=": "other than",
}
_EXTENTS = {
    "<": "less than",
    ">": "more than",
    "=<": "at most",
    ">=": "at least",
    "=:=": "exactly",
    "=\\=": "other than",
}
_SYMBOLS = {"=<": "≤", ">=": "≥"}
_SIDES = {geometry.x: ("left", "right"), geometry.y: ("upper", "lower")}
_PLACES = {"upper": "at the top", "lower": "at the bottom"}
_MIDDLE, _ABOUT = 0.5, 0.05  # a cut this near the middle of the image parts it in halves


def enumerated(objects: Sequence[Variable]) -> Pieces:
    """Says "A, B and C"."""
    pieces = [piece for one in objects[:-1] for piece in (", ", one)][1:]
    return (*pieces, " and ", objects[-1]) if pieces else (*objects,)


def noun_of(quantity: Quantity) -> str:
    return quantity.noun if quantity.geometric else word(quantity.name)


def level(quantity: Quantity, low: bool) -> str:
    noun = noun_of(quantity)
    if is_plural(noun):
        return f"{'few' if low else 'many'} {noun}"
    return f"a {'low' if low else 'high'} {noun}"


def extreme_words(quantity: Quantity, least: bool, place: str) -> tuple[str, str]:
    """What stands before and after the noun. ``place`` is "second" or the like, or empty."""
    if quantity.extremes:
        return f"{place} {quantity.extremes[not least]}".strip(), ""
    noun = noun_of(quantity)
    degree = (("most", "fewest") if is_plural(noun) else ("highest", "lowest"))[least]
    return "", " ".join(filter(None, ["with the", place, degree, noun]))


def compared(
    comparison: Comparison,
    quantities: Sequence[Quantity],
    objects: Sequence[Variable],
    described: Sequence[Description],
) -> Statement:
    """``objects`` are those among the comparison's terms, with repeats."""
    sign, quantity, last = comparison.sign, quantities[0], comparison.sides[-1]
    said: Statement | None = None
    if len({*objects}) < len(objects) or not objects:
        pass
    elif len(quantities) == 1:
        limit = Limit(quantity, sign, last if isinstance(last, float) else 0)
        if len(objects) == 1:
            said = limited(objects[0], limit)
        elif len(objects) == 2:
            said = _apart(objects[0], objects[1], limit, described)
    elif quantity == quantities[1] and len(objects) == 2:
        a, b = objects
        if sign in ("=:=", "=\\="):
            return likeness(a, b, sign == "=:=", noun_of(quantity))
        link = ordered(*((a, b) if sign in ("<", ">=") else (b, a)), quantity, described)
        return link if sign in ("<", ">") else negate(link)
    return said or _plain(comparison, quantities, objects)


def worded(a: Variable, b: Variable, described: Description, note: str = "") -> Link:
    assert described.phrases
    steps = f"{described.name.removesuffix('by')} objects{note}"
    is_adjective = described.name.endswith(("by", "ing"))
    link = Link(a, b, *described.phrases, note, steps=steps if is_adjective else None)
    if isinstance(described, Cut) and described.quantity.survey and described.symmetric:
        link = replace(link, mutual=f"is {link.forward.removeprefix('is ').removesuffix(' as')}")
        if described.name.endswith("_partners"):
            link = replace(link, mutual=f"is {word(described.name)}")
    # A group with a tolerance of its own is left to the longer wording, which states it.
    return replace(link, group=described.group) if isinstance(described, Cut) and not note else link


def ordered(
    less: Variable, more: Variable, quantity: Quantity, described: Sequence[Description]
) -> Link:
    for one in described:
        if isinstance(one, Order) and one.quantity == quantity and one.phrases:
            forward, backward = one.phrases if one.sign == "<" else one.phrases[::-1]
            return Link(less, more, forward, backward, order=quantity)
    noun = noun_of(quantity)
    degrees = ("fewer", "more") if is_plural(noun) else ("a lower", "a higher")
    forward, backward = (f"has {degree} {noun} than" for degree in degrees)
    return Link(less, more, forward, backward, order=quantity)


def limited(subject: Variable, limit: Limit) -> Quality:
    quantity, sign, value = limit
    noun = noun_of(quantity)
    if side := _side(limit):
        halved = abs(value - _MIDDLE) <= _ABOUT
        place = f"in the {side} half" if halved else _PLACES.get(side, f"on the {side}")
        return _placed(subject, f"{place} ({_formula(limit)})", limit)
    if sign in ("even", "odd"):
        having = f"an {sign} {'number of ' * is_plural(noun)}{noun}"
    elif quantity.geometric and noun.startswith("distance from"):
        place = f"{_EXTENTS[sign]} {number_text(value)}{noun.removeprefix('distance')}"
        return Quality(subject, f"is {place}", limit=limit)
    elif is_plural(noun):
        having = f"{_EXTENTS[sign].replace('less', 'fewer')} {number_text(value)} {noun}"
    else:
        having = f"{indefinite(f'{noun} ')}{_LEVELS[sign]} {number_text(value)}"
    return Quality(subject, f"has {having}", tail=f"with {having}", limit=limit)


def other_side(subject: Variable, limit: Limit) -> Quality | None:
    """Not to be in one half of the image is to be in the other."""
    opposite = limit._replace(sign=OPPOSITES[limit.sign])
    return limited(subject, opposite) if _side(opposite) else None


def together(subject: Variable, one: Limit, other: Limit) -> Quality | None:
    """Two limits as one corner of the image, or as one range."""
    if one.quantity.formula is geometry.x and other.quantity.formula is geometry.y:
        across, down = _side(one), _side(other)
        place = f"in the {down} {across} ({_formula(one)}, {_formula(other)})"
        return _placed(subject, place) if across and down else None
    if (
        one.quantity != other.quantity
        or one.sign not in (">", ">=")
        or other.sign not in ("<", "=<")
    ):
        return None
    low, high, noun = number_text(one.value), number_text(other.value), noun_of(one.quantity)
    span = f"between {low} and {high}"
    if (one.sign, other.sign) != (">", "<"):
        span = f"{'from' if one.sign == '>=' else 'above'} {low} "
        span += f"{'up to' if other.sign == '=<' else 'to under'} {high}"
    having = f"{span} {noun}" if is_plural(noun) else indefinite(f"{noun} {span}")
    return Quality(subject, f"has {having}", tail=f"with {having}")


def _placed(subject: Variable, place: str, limit: Limit | None = None) -> Quality:
    return Quality(subject, f"is {place}", tail=place, limit=limit)


def _side(limit: Limit) -> str | None:
    """The side of the image to which a limit confines an object."""
    sides = _SIDES.get(limit.quantity.formula) if limit.quantity.formula else None
    if sides and limit.sign in ("<", "=<") and limit.value <= _MIDDLE + _ABOUT:
        return sides[0]
    if sides and limit.sign in (">", ">=") and limit.value >= _MIDDLE - _ABOUT:
        return sides[1]
    return None


def _formula(limit: Limit) -> str:
    sign = _SYMBOLS.get(limit.sign, limit.sign)
    return f"{limit.quantity.name} {sign} {number_text(limit.value)}"


def _apart(
    a: Variable, b: Variable, limit: Limit, described: Sequence[Description]
) -> Statement | None:
    quantity, sign, value = limit
    if sign not in _EXTENTS:
        return None
    extent = f"{_EXTENTS[sign]} {number_text(value)}"
    if quantity.formula is geometry.distance:
        phrase, steps = f"is {extent} from", f"objects {extent} apart"
        return Link(a, b, phrase, phrase, steps=steps, mutual=f"is {extent} apart")
    for cut in described if sign in ("<", "=<", ">", ">=") else ():
        if isinstance(cut, Cut) and cut.quantity == quantity and cut.apt[0] <= value <= cut.apt[1]:
            within: Sign = "<" if sign in ("<", ">=") else "=<"
            link = worded(a, b, cut, f" ({_formula(limit._replace(sign=within))})")
            return link if sign == within else negate(link)
    if quantity.noun.endswith("al distance"):
        phrase = f"is {quantity.noun.removesuffix(' distance')}ly {extent} from"
        return Link(a, b, phrase, phrase)
    if quantity.noun.startswith("gap"):
        phrase = f"has a {'box ' * (quantity.noun != 'gap')}gap of {extent} to"
        return Link(a, b, phrase, phrase)
    return None


def _plain(
    comparison: Comparison, quantities: Sequence[Quantity], objects: Sequence[Variable]
) -> Plain:
    def side(atom: Atom, quantity: Quantity) -> Pieces:
        own = [term for term in atom.terms if isinstance(term, Variable) and term in objects]
        noun = noun_of(quantity)
        if quantity.formula is geometry.segment_distance and len(own) == 3:
            return (own[0], f"'s {noun} between ", *enumerated(own[1:]))
        joining = " between " if len(own) == 2 and noun in ("distance", "gap") else " of "
        return (f"the {noun}", *((joining, *enumerated(own)) if own else ()))

    left, *right = map(side, comparison.quantities, quantities)
    if isinstance(last := comparison.sides[-1], float):
        right = [(number_text(last),)]
    rest = (f" {_EXTENTS[comparison.sign]} ", *right[0]) if right else (f" {comparison.sign}",)
    said = Plain((*left, " is", *rest), (*left, " is not", *rest))
    return replace(said, comparison=comparison)
