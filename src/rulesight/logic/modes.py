"""Mode declarations: which literals the search may use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from lark import Token, v_args

from rulesight.errors import Location, RulesightError, suggest
from rulesight.logic.language import IMAGE, IN, OBJECT, Signature
from rulesight.logic.parsing import TermBuilder, parse, unquote
from rulesight.logic.syntax import quote_word


@dataclass(frozen=True)
class Mode:
    """One ``modeb`` or ``modeh``. Each argument has a mark (``+``, ``-`` or ``#``) and a type."""

    kind: str
    recall: int | None
    predicate: str
    marks: tuple[str, ...]
    types: tuple[str, ...]
    where: Location | None = field(default=None, compare=False)

    def __str__(self) -> str:
        arguments = ", ".join(
            m + quote_word(t) for m, t in zip(self.marks, self.types, strict=True)
        )
        recall = "*" if self.recall is None else self.recall
        return f"{self.kind}({recall}, {quote_word(self.predicate)}({arguments}))"


@v_args(inline=True)
class _ModeBuilder(TermBuilder):
    def start(self, *modes: Mode) -> tuple[Mode, ...]:
        return modes

    def mode(self, kind: Token, recall: Token, name: Token, *arguments: tuple[str, str]) -> Mode:
        marks, types = zip(*arguments, strict=True)
        limit = None if recall == "*" else int(recall)
        return Mode(str(kind), limit, unquote(name), marks, types, self.locate(kind))

    def argument(self, *tokens: Token) -> tuple[str, str]:
        return "".join(tokens[:-1]), unquote(tokens[-1])


def parse_modes(text: str, source: str = "<modes>") -> tuple[Mode, ...]:
    return parse("modes.lark", text, _ModeBuilder(source))


def modes_from_types(signatures: Iterable[Signature]) -> tuple[Mode, ...]:
    """Every predicate, on any objects and with any constants."""
    return tuple(
        Mode("modeb", None, signature.name, _marks(signature), signature.types)
        for signature in signatures
    )


def _marks(signature: Signature) -> tuple[str, ...]:
    marks = {OBJECT: "-" if signature.name == IN else "+", IMAGE: "+"}
    return tuple(marks.get(type_, "#") for type_ in signature.types)


def check_modes(modes: Iterable[Mode], signatures: Mapping[str, Signature]) -> None:
    """Refuses modes that are partial, or that contradict the types or each other."""
    seen: dict[tuple[str, tuple[str, ...]], Mode] = {}
    for mode in modes:
        if mode.kind == "modeh":
            if mode.types != (IMAGE,) or mode.marks[0] not in ("+", "-"):
                example = replace(mode, marks=("+",), types=(IMAGE,))
                problem = f"is not about an image, as a target must be. Write {example}."
                raise RulesightError(f"{mode} {problem}", mode.where)
            continue
        if mode.predicate not in signatures:
            problem = f"names an unknown predicate. {suggest(mode.predicate, signatures)}"
        else:
            problem = _problem(mode, signatures[mode.predicate])
        earlier = seen.setdefault((mode.predicate, mode.marks), mode)
        if not problem and earlier != mode:
            problem = f"contradicts {earlier} at {earlier.where}. Keep one of them."
        if problem:
            raise RulesightError(f"{mode} {problem}", mode.where)


def _problem(mode: Mode, signature: Signature) -> str:
    example = modes_from_types([signature])[0]
    if "" in mode.marks or len(mode.types) < len(signature.types):
        return f"is partial: every argument needs +, - or # and its type, as in {example}."
    if mode.types != signature.types:
        return f"contradicts the predicate's types. Write {example}."
    if mode.recall is not None and mode.recall < 1:
        return "has a recall below 1. Give a positive number or *."
    for mark, type_ in zip(mode.marks, mode.types, strict=True):
        if (mark == "#") == (type_ in (OBJECT, IMAGE)):
            return (
                f"cannot be searched: objects and the image are variables, and other types are "
                f"constants, as in {example}. To compare two values, write a background rule."
            )
    return ""
