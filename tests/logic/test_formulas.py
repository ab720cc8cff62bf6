import pytest

from rulesight.errors import RulesightError
from rulesight.logic.formulas import parse_axioms, read_axioms


def formula(text):
    return parse_axioms(text)[0].formula


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("a or b and not c", "a or (b and (not c))"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("a or b -> c <-> d", "((a or b) -> c) <-> d"),
        ("forall X: p(X) -> q(X) <-> a", "forall X: ((p(X) -> q(X)) <-> a)"),
        ("a and exists X: p(X) or q(X)", "a and (exists X: (p(X) or q(X)))"),
        ("not exists X: p(X) and a", "not (exists X: (p(X) and a))"),
        ("forall X where p(X), a: q(X)", "forall X where (p(X) and a): q(X)"),
        ("forall X where a: b", "forall X where (a): (b)"),
        ("forall X: X = red", r"forall X: not (X \= red)"),
    ],
)
def test_precedence(text, grouped):
    assert formula(text) == formula(grouped)


@pytest.mark.parametrize(
    "text",
    [
        r"∀X ∈ d such that X ≠ c: ¬p(X) ∧ a ∨ b → (∃Y: q(Y)) ↔ b",  # noqa: RUF001
        r"for all X in d where X != c: !p(X) && a || b => (exists Y: q(Y)) <=> b.",
        r"forall X in d where X \= c: \+ p(X), a; b -> (exists Y: q(Y)) <-> b. % so",
        r"forall X in d where X \== c: ~p(X) /\ a \/ b implies (exists Y: q(Y)) iff b",
    ],
)
def test_spellings(text):
    words = r"forall X in d where X \= c: not p(X) and a or b -> (exists Y: q(Y)) <-> b"
    assert formula(text) == formula(words)


def test_names_that_look_like_keywords():
    text = "forall O in in: in(O,or) and notable(O) and order and Sim(O,O) and exists_too"
    names = [atom.predicate for atom in formula(text).body.operands]
    assert names == ["in", "notable", "order", "Sim", "exists_too"]


def test_names_weights_and_printing(tmp_path):
    path = tmp_path / "kb.txt"
    path.write_text(
        "first [2.5]: forall diag(X in a, Y in b), Z where p(Z) or q: not (p(X) -> p(Y)).\n"
        "p(1).\n'in words' [weight = 3]: (exists X: p(X)) <-> p('A b').\n"
    )
    axioms = read_axioms(path)
    assert [(a.name, a.weight, a.where.line) for a in axioms] == [
        ("first", 2.5, 1),
        ("axiom_2", 1, 2),
        ("in words", 3, 3),
    ]
    assert parse_axioms("\n".join(map(str, axioms))) == axioms


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("a.\nforall X p(X).", 2, 10, "unexpected 'p'"),
        ("a: p and .", 1, 10, "unexpected '.'"),
        ("a: p\nb: q.", 2, 1, "unexpected 'b'"),
        ("a: p $ q.", 1, 6, "unexpected character"),
        ("forall X: p(X) and\n  q(X,Y).", 2, 3, "variable Y is free"),
        ("(forall X: p(X)) and q(X).", 1, 22, "variable X is free"),
        ("forall X: exists X: p(X).", 1, 18, "already quantified"),
        ("forall x: p(x).", 1, 8, "write X"),
        ("a [0]: p.", 1, 4, "positive"),
        ("a [1e999]: p.", 1, 4, "positive"),
        ("a: p.\n a: q.", 2, 2, "another axiom"),
        ("forall " + ",".join("ABCDEFGHIJKLMNOPQ") + ": p.", 1, 40, "limit of 16"),
    ],
)
def test_mistakes_have_a_place(text, line, column, words):
    with pytest.raises(RulesightError, match=f"kb.txt, line {line}, column {column}: .*{words}"):
        parse_axioms(text, "kb.txt")


def test_limits():
    assert len(formula(" and ".join(["p"] * 2000)).operands) == 2000
    with pytest.raises(RulesightError, match="nests deeper"):
        parse_axioms("not " * 2000 + "p.")
    with pytest.raises(RulesightError, match="no axiom"):
        parse_axioms("% nothing\n")


@pytest.mark.parametrize("weight", ["1e99", "1e-99"])
def test_a_weight_that_would_make_the_satisfaction_nan(weight):
    with pytest.raises(RulesightError, match="column 4: a weight must be"):
        parse_axioms(f"a [{weight}]: p(c).")
