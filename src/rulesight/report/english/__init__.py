"""Clauses as English sentences. Nothing here needs torch.

The `phrasebook` gives words to single literals. `meaning` puts them together as `statements`, with
helpers unfolded and `idioms` such as "the largest" recognised by their structure. `sentences`,
`phrasings`, `mutual` and `descriptions` say a statement as a person would or, where that would have
two readings, with its objects named A, B, C.
"""

from collections.abc import Sequence

from rulesight.logic.dependencies import possible_targets
from rulesight.logic.language import OBJECT
from rulesight.logic.syntax import Clause, Variable
from rulesight.report.english.grammar import listed
from rulesight.report.english.meaning import Meaning
from rulesight.report.english.phrasebook import Phrasebook, call
from rulesight.report.english.sentences import Speaker
from rulesight.report.english.statements import Statement
from rulesight.runs.run_folder import Run

_SUBJECTS = ((), ("the object",), ("the first object", "the second object"))


def target_names(run: Run) -> list[str]:
    """The recorded targets; for written rules ``kp``, or the unused predicates of one argument."""
    clauses = run.files.clauses
    unary = {one.head.predicate for one in clauses if len(one.head.terms) == 1}
    implied = [one for one in possible_targets(clauses, run.files.background) if one in unary]
    return [*run.record.targets.values()] or implied


class English:
    """Says the clauses of one program. ``cited`` gathers the helpers that a sentence names."""

    def __init__(self, run: Run, clauses: Sequence[Clause]) -> None:
        self.targets = target_names(run)
        self._meaning = Meaning(Phrasebook(run, clauses), clauses, self.targets)
        self.cited = self._meaning.cited

    def sentence(self, clause: Clause) -> str:
        """For a target, what an example must be like. For a helper, when its head holds."""
        head, statement = self._meaning.of_clause(clause)
        terms = [one for one in head.terms if isinstance(one, Variable)]
        if head.predicate in self.targets:
            return after_if(self._about_example(statement, terms))
        speaker = Speaker(self._meaning.kinds)
        names = speaker.named({}, terms)
        objects = [names[one] for one in names if self._meaning.kinds[one] == OBJECT]
        apart = f" for different objects {listed(objects)}" if len(objects) > 1 else ""
        condition = f" if {after_if(speaker.say(statement, names))}" if clause.body else ""
        written = "".join(one if isinstance(one, str) else names[one] for one in call(head))
        return f"{written} holds{apart}{condition}"

    def whole(self, target: str) -> str | None:
        """All of a target's clauses as one sentence, such as "if ..., then ..." or "a chain ...".

        None where it has fewer than two, or too many to say in one breath.
        """
        found = self._meaning.of_predicate(target)
        return found and self._about_example(found[1], found[0])

    def _about_example(self, statement: Statement, terms: Sequence[Variable]) -> str:
        speaker = Speaker(self._meaning.kinds)
        objects = [one for one in terms if self._meaning.kinds[one] == OBJECT]
        subjects = _SUBJECTS[len(objects)] if len(objects) < len(_SUBJECTS) else ()
        names: dict[Variable, str] = dict(zip(objects, subjects, strict=False))
        said = speaker.say(statement, speaker.named(names, terms))
        opening, first, rest = said.partition("the first object")
        return opening + first + rest.replace("the second object", "the second")


def after_if(statement: str) -> str:
    return (
        f"this holds: {statement}"
        if statement.startswith(("if ", "for ", "whenever "))
        else statement
    )
