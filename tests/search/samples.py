"""Small random samples for the search, and the reasoner's verdicts on them."""

import numpy as np

from rulesight.data.loader import Loader
from rulesight.logic.program import Program
from rulesight.reasoning.reasoner import Reasoner
from rulesight.search.budget import Budget, Clock
from rulesight.search.costs import Costs
from rulesight.search.expansion import Expander
from rulesight.search.facts import Facts
from rulesight.search.lexicon import Lexicon, Limits
from rulesight.search.sample import Sample
from rulesight.search.writing import Writer
from rulesight.valuation.grounding import Grounding


def plain_object(rng):
    return {
        "color": str(rng.choice(["red", "blue", "yellow"])),
        "shape": str(rng.choice(["square", "circle", "triangle"])),
    }


def rich_object(rng):
    corner, size = rng.uniform(0, 0.8, 2), rng.uniform(0.05, 0.2)
    mass = {"mass": float(rng.integers(9))} if rng.random() < 0.9 else {}
    return plain_object(rng) | mass | {"box": [*corner, *(corner + size)]}


def random_records(rng, count, make_object, most, linked=False):
    records = []
    for size in rng.integers(0, most + 1, count):
        records.append({"objects": [make_object(rng) for _ in range(size)]})
        if linked:
            links = (rng.random((size, size)) < 0.25) & ~np.eye(size, dtype=bool)
            records[-1]["relationships"] = {"link": [row.nonzero()[0].tolist() for row in links]}
    return records


def expander_of(records, **limits):
    scenes = Loader().load(records)
    grounding = Grounding(scenes.schema)
    lexicon = Lexicon(Program(grounding.language, ()), grounding, Limits(**limits))
    return Expander(Sample(Facts(scenes, lexicon)), Costs(lexicon), Budget(np.inf, Clock()))


def reasoned(expander, hypothesis):
    """The program as it is written, and its verdicts."""
    writer, scenes = Writer(expander.lexicon, ["kp"]), expander.facts.scenes
    clauses, grounding = writer.program(hypothesis, "kp"), Grounding(scenes.schema)
    grounding.set_thresholds(writer.thresholds)
    return clauses, Reasoner(clauses, grounding=grounding).truths(scenes)[:, 0] > 0.5
