"""What the parsers of clauses and formulas share: terms, atoms and syntax errors."""

import re
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, Tree, UnexpectedInput, UnexpectedToken, v_args
from lark.exceptions import VisitError

from rulesight.errors import Location, RulesightError
from rulesight.logic.syntax import Atom, Constant, Term, Variable

MAX_NESTING = 100
MAX_STATEMENT_TOKENS = 20_000

_HINTS = {
    ";": "Write each alternative as a clause of its own.",
    "'": "Close the quotes on the same line.",
    **dict.fromkeys("+*", "There is no arithmetic: supply such a number as an attribute."),
    **dict.fromkeys("#/", "A comment starts with %."),
    **dict.fromkeys('"\u2018\u2019\u201c\u201d', "Put a name in plain single quotes."),
    **dict.fromkeys(
        "=!<>",
        "The only comparison of variables is \\=; for equality, use one variable. "
        "Numbers are compared as in distance(A,B) < 0.2.",
    ),
}
_ESCAPE = re.compile(r"''|\\x([0-9a-fA-F]+)\\|\\(.)")


def unquote(token: str) -> str:
    """The name that a word, a whole number or a quoted atom stands for."""
    if not token.startswith("'"):
        return str(token)
    return _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else m[2] or "'", token[1:-1])


@v_args(inline=True)
class TermBuilder(Transformer[Token, Any]):
    """Turns the rules of ``terms.lark`` into syntax; a grammar's builder extends it."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.written_variables: set[str] = set()
        self._fresh = (f"_G{number}" for number in count(1))

    def locate(self, token: Token) -> Location:
        return Location(self.source, token.line or 1, token.column)

    def variable(self, name: Token) -> Variable:
        if name != "_":
            return Variable(str(name))
        return Variable(next(one for one in self._fresh if one not in self.written_variables))

    def constant(self, name: Token) -> Constant:
        return Constant(unquote(name))

    def atom(self, name: Token, *terms: Term) -> Atom:
        return Atom(unquote(name), terms, self.locate(name))


@cache
def _parser(grammar: str) -> Lark:
    """``grammar`` names a file beside this one, to which ``terms.lark`` is added."""
    folder = Path(__file__).parent
    text = "".join((folder / name).read_text("utf-8") for name in (grammar, "terms.lark"))
    return Lark(text + "%ignore COMMENT\n%ignore SPACE\n", parser="lalr", propagate_positions=True)


def parse(grammar: str, text: str, builder: TermBuilder) -> Any:
    """Parses ``text``; a mistake becomes an error with its line and column."""
    parser = _parser(grammar)
    try:
        tree = _read_tree(parser, text.removeprefix("\ufeff"), builder)
    except UnexpectedInput as error:
        where = Location(builder.source, max(error.line, 1), max(error.column, 1))
        raise RulesightError(_describe(error, parser), where) from None
    _check_nesting(tree, builder.source)
    try:
        return builder.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


def _read_tree(parser: Lark, text: str, builder: TermBuilder) -> Tree[Token]:
    """Goes token by token, so that an endless statement is refused before all of it is read."""
    reader, token, length = parser.parse_interactive(text), None, 0
    for token in reader.iter_parse():
        length = 0 if token == "." else length + 1
        if length > MAX_STATEMENT_TOKENS:
            problem = f"this statement is over the limit of {MAX_STATEMENT_TOKENS} words and signs."
            raise RulesightError(f"{problem} Split it.", builder.locate(token))
        if token.type == "VARIABLE":
            builder.written_variables.add(str(token))
    return reader.feed_eof(token)


def _describe(error: UnexpectedInput, parser: Lark) -> str:
    if not isinstance(error, UnexpectedToken):
        character = getattr(error, "char", "")
        return f"unexpected character {character!r}. {_HINTS.get(character, '')}".strip()
    found = "end of the text" if error.token.type == "$END" else repr(str(error.token)[:40])
    patterns = {terminal.name: terminal.pattern for terminal in parser.terminals}
    expected = sorted(
        f"'{patterns[name].value}'" if patterns[name].type == "str" else name.lower().strip("_")
        for name in error.accepts or error.expected
        if name in patterns and name != "QUOTED"
    )
    wanted = error.accepts or error.expected
    comparing = wanted == {"SIGN"} or ("DECIMAL" in wanted and "BOUND" not in wanted)
    hint = f" {_HINTS[';']}" if error.token == "(" and "BOUND" in error.expected else ""
    hint = f" {_HINTS['=']}" if error.token.type == "SIGN" or comparing else hint
    return f"unexpected {found}; expected {' or '.join(expected)}.{hint}"


def _check_nesting(tree: Tree[Token], source: str) -> None:
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
        if not level:
            return
    where = Location(source, getattr(level[0].meta, "line", 1))
    raise RulesightError(f"this nests deeper than the limit of {MAX_NESTING} levels.", where)
