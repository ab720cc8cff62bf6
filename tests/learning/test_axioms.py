import itertools
import random

import pytest
import torch

from rulesight.errors import RulesightError
from rulesight.learning import axioms as module
from rulesight.learning.axioms import SceneAxioms
from rulesight.logic.formulas import Connected, Negation, parse_axioms
from rulesight.logic.language import Language, Signature
from rulesight.logic.syntax import Atom, Constant, Differ
from rulesight.reasoning.reasoner import Reasoner

COLORS = ("red", "yellow", "blue")
TYPES = {
    "in": ("object", "image"),
    "color": ("object", "color"),
    "left": ("object", "object"),
    "kp": ("image",),
    "idle": ("image",),
    "foreign": ("object",),
}
LANGUAGE = Language(
    {name: Signature(name, types, neural=types != ("image",)) for name, types in TYPES.items()},
    {"color": COLORS},
    unregistered=frozenset({"foreign"}),
)


def build(text):
    return SceneAxioms(parse_axioms(text, "kb.txt"), LANGUAGE, defined={"kp"})


def random_facts(seed):
    """Scenes of 0 to 4 objects. The padding holds noise, which must not matter."""
    generator = torch.Generator().manual_seed(seed)
    mask = torch.arange(4) < torch.arange(10)[:, None] % 5
    shapes = {"color": (3, 10, 4), "left": (10, 4, 4), "kp": (10,), "in": (10, 4)}
    return {n: torch.rand(s, generator=generator).round() for n, s in shapes.items()}, mask


def random_text(choose, depth, objects, colors):
    if not depth:
        color, some = choose.choice([*COLORS, *colors * 3]), lambda: choose.choice(objects)
        leaves = ["kp(X)", *(f"{variable} \\= {color}" for variable in colors)]
        if objects:
            leaves += [
                f"color({some()},{color})",
                f"left({some()},{some()})",
                f"in({some()},X)",
            ] * 2
        return choose.choice(leaves)
    kind = choose.choice(["and", "or", "->", "<->", "not", *["forall", "exists"] * 3])
    if kind in ("forall", "exists"):
        new = choose.sample([f"A{depth}", f"B{depth}", f"C{depth}"], choose.randint(1, 2))
        objects = objects + [name for name in new if name[0] != "C"]
        colors = colors + [name for name in new if name[0] == "C"]
        binders = ", ".join(f"{name} in {'color' if name in colors else 'object'}" for name in new)
        guard = choose.choice(["", f"where {random_text(choose, 0, objects, colors)}"])
        return f"{kind} {binders} {guard}: {random_text(choose, depth - 1, objects, colors)}"
    left, right = (f"({random_text(choose, depth - 1, objects, colors)})" for _ in range(2))
    return f"not {left}" if kind == "not" else f"{left} {kind} {right}"


def classical(formula, facts, scene, count, values):
    def holds(part, inner=values):
        return classical(part, facts, scene, count, inner)

    if isinstance(formula, Atom | Differ):
        terms = [t.name if isinstance(t, Constant) else values.get(t) for t in formula.terms]
        if isinstance(formula, Differ):
            return terms[0] != terms[1]
        colors = [COLORS.index(term) for term in terms if term in COLORS]
        objects = [term for term in terms if isinstance(term, int)]
        return bool(facts[formula.predicate][(*colors, scene, *objects)])
    if isinstance(formula, Negation):
        return not holds(formula.body)
    if isinstance(formula, Connected):
        a, b = map(holds, formula.operands)
        return {"and": a and b, "or": a or b, "->": b or not a, "<->": a == b}[formula.connective]
    results = []
    domains = [range(count) if b.domain == "object" else COLORS for b in formula.binders]
    for choice in itertools.product(*domains):
        inner = values | {b.variable: v for b, v in zip(formula.binders, choice, strict=True)}
        objects = [value for value in inner.values() if isinstance(value, int)]
        if len(set(objects)) == len(objects) and (not formula.guard or holds(formula.guard, inner)):
            results.append(holds(formula.body, inner))
    return all(results) if formula.universal else any(results)


@pytest.mark.parametrize("at_once", [2**22, 100])
def test_crisp_facts_give_classical_truth(at_once, monkeypatch):
    monkeypatch.setattr(module, "BINDINGS_AT_ONCE", at_once)
    for seed in range(60):
        facts, mask = random_facts(seed)
        axioms = build(f"forall X in image: {random_text(random.Random(seed), 3, [], [])}")
        body = axioms.axioms[0].formula.body
        expected = [classical(body, facts, n, count, {}) for n, count in enumerate(mask.sum(1))]
        assert axioms.scene_truths(facts.get, mask)[0].tolist() == expected, str(body)


@pytest.mark.parametrize(
    "text",
    [
        "forall O: not color(O,red)",
        "not exists O: color(O,red)",
        "forall X, O in objects: in(O,X) or not in(O,X) -> not color(O,red)",
        "not exists X in images: exists O: color(O,red)",
        "forall X in image where (exists O: color(O,red)): kp(X) and not kp(X)",
        "forall X in image, O, C where color(O,C): C \\= red",
    ],
)
def test_ways_to_say_that_nothing_is_red(text):
    facts, mask = random_facts(0)
    red = (facts["color"][0] * mask).any(1)
    axioms = build(text)
    truths = axioms.scene_truths(facts.get, mask)
    assert truths[0].tolist() == (~red).tolist()
    torch.testing.assert_close(axioms.truths(facts.get, mask)[0], 1 - red.float().mean().sqrt())
    assert axioms.violations(truths, 2) == [[(n, 0) for n in red.nonzero()[:2, 0].tolist()]]


def test_one_image_is_enough_for_exists():
    axioms = build("some [2]: exists X: kp(X). none: not forall X: kp(X).")
    truths = axioms.scene_truths({"kp": torch.tensor([0.1, 0.9, 0.25])}.get, torch.ones(3, 1) > 0)
    assert axioms.over_scenes(truths).tolist() == pytest.approx([0.9, 0.9])
    assert axioms.violations(truths) == [[], []]
    assert (axioms.names, axioms.weights, axioms.predicates) == (("some", "none"), (2, 1), {"kp"})


def test_with_the_reasoner():
    reasoner = Reasoner(
        "warm(O) :- color(O,red). warm(O) :- color(O,yellow).",
        ["kp(X) :- in(O,X), color(O,red).", "kp(X) :- in(O,X), color(O,blue)."],
    )
    red, blue = ([0, 0, 0.1, 0.1, r, 0, 1 - r, 1, 0, 0, 1] for r in (1.0, 0.0))
    chaining = reasoner.chain(torch.tensor([[blue, red], [blue, [0.0] * 11]]))
    text = "forall X: kp(X) -> exists O: in(O,X) and warm(O). exists O: shape(O,square)."
    axioms = SceneAxioms(parse_axioms(text), reasoner.program.language, reasoner.program.rules)
    truths = axioms.scene_truths(chaining.block, chaining.batch.mask)
    torch.testing.assert_close(truths, torch.tensor([[1, 2 / 3], [1, 1]]))
    axioms.over_scenes(truths).sum().backward()
    towards_red, towards_blue, _ = reasoner.logits.grad[0]
    assert towards_red > 0 > towards_blue


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("forall O: colour(O,red)", 11, "Did you mean 'color'"),
        ("forall O: color(O)", 11, "takes 2 arguments"),
        ("forall O: color(O,rde)", 11, "Did you mean 'red'"),
        ("forall O, C: color(O,C) and left(O,C)", 29, "type 'color' and as type 'object'"),
        ("forall O in color: left(O,O)", 20, "type 'color' and as type 'object'"),
        ("forall O, C: color(O,C) -> C \\= O", 30, "type 'object' and as type 'color'"),
        ("forall C in color: C \\= pink", 22, "not a constant"),
        ("forall O: left(O,obj1)", 11, "where an object belongs"),
        ("forall O in thing: left(O,O)", 8, "not a type"),
        ("forall X, O: kp(X)", 11, "type of O"),
        ("forall X: in(O,X)", 11, "O is free"),
        ("forall X: idle(X)", 11, "no rule or fact defines"),
        ("forall O: foreign(O)", 11, "no valuation function"),
        ("forall X, Y: kp(X) -> kp(Y)", 11, "one image variable"),
        ("forall O: exists X: in(O,X)", 18, "outermost"),
        ("forall diag(A, B): left(A,B)", 1, "diag"),
    ],
)
def test_mistakes_have_a_place(text, column, words):
    with pytest.raises(RulesightError, match=f"kb.txt, line 2, column {column}: .*{words}"):
        build(f"% a comment\n{text}.")


def test_too_many_bindings_are_refused():
    axioms = build("forall A, B, C, D, E in object: left(A,B)")
    with pytest.raises(RulesightError, match=r"line 1, column 1: .* over the limit"):
        axioms.truths({}.get, torch.ones(2, 60, dtype=torch.bool))
