"""The list of rules."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    name: str
    kind: str
    layout: Callable
    holds: Callable
    arity: int  # how many things it is about; 0 for a rule about the scene
    held_out: bool


RULES = []


def rule(layout):
    """Lists a rule. Every third is held out: it is not to be looked at during development."""

    def listed(holds):
        arity = holds.__code__.co_argcount - 1
        kind = holds.__module__.rpartition(".")[2]
        RULES.append(Rule(holds.__name__, kind, layout, holds, arity, len(RULES) % 3 == 2))
        return holds

    return listed
