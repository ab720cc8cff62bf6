"""The words for single literals. Built-in predicates bring theirs in their descriptions."""

import re
from collections.abc import Sequence

from rulesight.logic.language import IMAGE, OBJECT
from rulesight.logic.syntax import Atom, Clause, Comparison, Constant, Term, Variable, quote
from rulesight.report.english import measures
from rulesight.report.english.grammar import indefinite, is_plural, word
from rulesight.report.english.statements import (
    Limit,
    Link,
    OfGroup,
    Pieces,
    Plain,
    Quality,
    Statement,
    likeness,
    negate,
)
from rulesight.runs.run_folder import Run
from rulesight.scenes.schema import KANDINSKY
from rulesight.valuation import geometry
from rulesight.valuation.descriptions import (
    Cut,
    Description,
    Listed,
    Order,
    Quantity,
    Reading,
    predicates_of,
    quantities_of,
)
from rulesight.valuation.groups.catalogue import IN_SAME

ADJECTIVES = ("size", "length", "color", "material")  # in the order that English puts them
NOUNS = ("kind", "shape")
_ADJECTIVE = re.compile(r"[a-z]+(ed|y|ic|ous|ful|ive|less)|small|large|big|short|long|open")
_LOOK_ADJECTIVE = re.compile(
    r"[a-z]{3,}(ed|ing|ous|ful|less|ical|onal|ontal)|[a-z]+ward|up|down|left|right|upright|plain"
    r"|small|large|big|thin|thick|bold|round|dark|bright|rough|smooth|solid|hollow|open|even|odd"
    r"|(wav|curv|shin|spott|strip|fuzz|blurr|empt|dirt|rust|nois|furr)y"
)

# How the names that people give to relationships stand between two objects, both ways round.
_RELATIONSHIPS = (
    (r"(left|right)(_of)?", "is {0} of", None),
    (r"(front)", "is in front of", None),
    (r"(contact)", "is in contact with", None),
    (r"(touch)es", "touches", "is touched by"),
    (r"(link|edge|path|arrow|road|bond)", "has {a} to", "has {a} from"),
    (r"(on|near|behind|above|below|under|over|inside|beside|before|after)", "is {0}", None),
    (r"(?:is_)?([a-z]+)_of", "is {a} of", "has as its {0}"),
    (
        r"([a-z]*(?:parent|child|mother|father)|sibling|ancestor|friend|neighbou?r|owner|member)",
        "is {a} of",
        "has as {a}",
    ),
    (r"([a-z]+[^su_]s(?:_(?:to|with|on|at))?)", "{0}", None),
    (r"(?:is_)?([a-z]+_(?:to|with|than|from|by))", "is {0}", None),
    (r"(adjacent|connected|linked|attached|related|joined)", "is {0} to", None),
)


def call(atom: Atom) -> Pieces:
    """An atom as it is written."""
    terms = [piece for term in atom.terms for piece in (",", _piece(term))][1:]
    return (quote(atom.predicate), *(("(", *terms, ")") if terms else ()))


def is_unnamed(concept: str) -> bool:
    return bool(re.fullmatch(r"concept_\d+", concept))


def _look(name: str, subject: Variable) -> Quality:
    """For a predicate that sees: "a three", "a striped object", or else what it looks like."""
    said = name.removeprefix("is_").replace("_", " ")
    if not re.fullmatch(r"[a-z]{2,}( [a-z]+)*", said):
        return Quality(subject, f"looks like {quote(name)}")
    if said.startswith(("has ", "looks ", "points ")):
        return Quality(subject, said)
    if _LOOK_ADJECTIVE.fullmatch(last := said.split()[-1]) or said.startswith("pointing "):
        return Quality(subject, f"is {said}", name, said if said == last else None)
    return Quality(subject, f"is {indefinite(said)}", NOUNS[0], said)


def _flag(name: str, subject: Variable) -> Statement:
    """For a name that says what an object is, has or does: "is diagonal", "touches edge"."""
    if name.startswith("not_"):
        return negate(_flag(name.removeprefix("not_"), subject))
    said = word(name)
    phrase = said if re.match(r"is |[a-z]+[^sui]s\b", said) else f"is {said}"
    return Quality(subject, phrase, said, said if _ADJECTIVE.fullmatch(said) else None)


def _membership(predicate: str) -> OfGroup | None:
    if match := re.fullmatch("in_(line|curve|outline)", predicate):
        return OfGroup(match[1], "", membership=True)
    if match := re.fullmatch("outlines_(.+)", predicate):
        return OfGroup("outline", f"is {indefinite(match[1])}", membership=True)
    return None


def _piece(term: Term) -> str | Variable:
    return term if isinstance(term, Variable) else str(term)


class Phrasebook:
    """Knows a run's predicates from its record alone."""

    def __init__(self, run: Run, clauses: Sequence[Clause]) -> None:
        self.files, self.arity = run.files, run.record.arity
        schema = run.schema or KANDINSKY
        self.defined = {clause.head.predicate for clause in (*run.files.background, *clauses)}
        self.described = {
            name: one
            for name, one in predicates_of(schema).items()
            if name not in self.defined and (one.phrases or name not in run.record.plugins)
        }
        self._seeing = {*run.record.concepts, *run.record.portraits}
        self._plugins = run.record.plugins
        self._quantities = quantities_of(schema)
        own = clauses is run.files.clauses  # a rival may differ in its thresholds alone
        self._thresholds = run.thresholds if own else {}

    def quantity(self, name: str) -> Quantity:
        """Written rules come with no schema, so any other name is an attribute."""
        return self._quantities.get(name) or Quantity(name, (OBJECT,), name, reads=name)

    def is_known(self, quantity: str) -> bool:
        return quantity in self._quantities

    def _is_likeness(self, name: str) -> re.Match[str] | None:
        replaced = name in self.defined or isinstance(self.described.get(name), Listed)
        return None if replaced else re.fullmatch(r"(same|diff)_(.+)_pair", name)

    def comparison(self, comparison: Comparison, objects: Sequence[Variable]) -> Statement:
        quantities = [self.quantity(one.predicate) for one in comparison.quantities]
        return measures.compared(comparison, quantities, objects, [*self.described.values()])

    def atom(self, atom: Atom, kinds: Sequence[str]) -> Statement:
        """``kinds`` says which of its terms are objects, the image, or values."""
        name, described = atom.predicate, self.described.get(atom.predicate)
        typed = [*zip(atom.terms, kinds, strict=True)]
        objects = [term for term, kind in typed if kind == OBJECT and isinstance(term, Variable)]
        values = [term for term, kind in typed if kind not in (OBJECT, IMAGE)]
        said: Statement | None = None
        if len({*objects}) < len(objects):
            pass
        elif len(values) == 1 and len(atom.terms) == 2 and name not in self.defined:
            said = self._reading(name, objects, values[0]) if kinds[0] in (OBJECT, IMAGE) else None
        elif not values and len(objects) == 1:
            said = self._quality(name, described, objects[0])
        elif not values and len(objects) == 2:
            said = self._link(name, described, *objects)
        elif isinstance(described, Cut) and described.phrases:
            rest = described.phrases[0].removeprefix("is ")
            said = Plain((f"the figure is {rest}",), (f"the figure is not {rest}",))
        elif isinstance(described, Cut):
            said = _arrangement(described, objects)
        elif isinstance(described, Reading):
            flag = word(described.attribute.name)
            said = Plain((f"the scene is marked {flag}",), (f"the scene is not marked {flag}",))
            said = said if described.truth else negate(said)
        return said or Plain((*call(atom), " holds"), (*call(atom), " does not hold"))

    def _reading(self, name: str, objects: Sequence[Variable], value: Term) -> Statement:
        attribute = word(name)
        if not objects:
            opening = f"the {attribute} is "
            return Plain((opening, _piece(value)), (opening, "not ", _piece(value)))
        if not isinstance(value, Constant):
            rest = (f" the {attribute} ", value)
            return Plain((*objects, " has", *rest), (*objects, " does not have", *rest), attribute)
        if name in (*ADJECTIVES, *NOUNS) and re.fullmatch(r"[a-z]+([ _][a-z]+)?", value.name):
            said = value.name.replace("_", " ")
            phrase = f"is {indefinite(said) if name in NOUNS else said}"
            return Quality(objects[0], phrase, name, said)
        counted = value.name.isdigit() and is_plural(attribute)
        having = f"{value} {attribute}" if counted else f"the {attribute} {value}"
        return Quality(objects[0], f"has {having}", name, tail=f"with {having}")

    def _quality(self, name: str, described: Description | None, subject: Variable) -> Statement:
        if isinstance(described, Reading):
            quality = _flag(described.attribute.name, subject)
            return quality if described.truth else negate(quality)
        if name in self._seeing:
            return _look(name, subject)
        if not isinstance(described, Cut):
            # A helper's name need not say what it means, and its own sentence does.
            if name not in self.defined and re.fullmatch(r"[a-z]{2,}(_[a-z]+)*", name):
                return _flag(name, subject)
            return Quality(subject, f"satisfies {quote(name)}")
        if described.phrases:
            return Quality(subject, described.phrases[0], group=_membership(name))
        low, quantity = described.sign == 1, described.quantity
        if name in self._thresholds:
            limit = Limit(quantity, "<" if low else ">", self._thresholds[name])
            return measures.limited(subject, limit)
        having = measures.level(quantity, low)
        return Quality(subject, f"has {having}", tail=f"with {having}")

    def _link(self, name: str, described: Description | None, a: Variable, b: Variable) -> Link:
        if match := self._is_likeness(name):
            return likeness(a, b, match[1] == "same", word(match[2]))
        if isinstance(described, Order):
            pair = (a, b) if described.sign == "<" else (b, a)
            return measures.ordered(*pair, described.quantity, [described])
        if described and described.phrases:
            return measures.worded(a, b, described)
        if name in self._plugins and name.startswith(IN_SAME):
            noun = word(name.removeprefix(IN_SAME))
            phrase = f"is in the same {noun} as"
            return Link(a, b, phrase, phrase, mutual=f"is in the same {noun}", group=noun)
        if name in self._seeing and (match := re.fullmatch("(same|different)_([a-z_]+)", name)):
            phrase = "has the same {} as" if match[1] == "same" else "has another {} than"
            return Link(a, b, phrase.format(word(match[2])), phrase.format(word(match[2])))
        steps = "links" if name in ("link", "linked") else f"{word(name)} links"
        # A built-in name that rules define need not mean what it seems to.
        misleading = name in predicates_of(KANDINSKY) and name in self.defined
        for form, forward, backward in () if misleading else _RELATIONSHIPS:
            if match := re.fullmatch(form, name):
                stem = match[1].replace("_", " ")
                forward = forward.format(stem, a=indefinite(stem))
                backward = backward and backward.format(stem, a=indefinite(stem))
                return Link(a, b, forward, backward, steps=steps)
        return Link(a, b, f"has the relation {quote(name)} to", steps=steps)


def _arrangement(cut: Cut, objects: Sequence[Variable]) -> Plain | None:
    if cut.quantity.formula is geometry.segment_distance and len(objects) == 3:
        middle, one, other = objects
        ends = (" between ", one, " and ", other)
        return Plain((middle, " is", *ends), (middle, " is not", *ends), arrangement=True)
    if cut.quantity.formula is geometry.line_error and objects:
        every = measures.enumerated(objects)
        said = (*every, " are on one line"), (*every, " are not on one line")
        return Plain(*said, arrangement=True)
    return None
