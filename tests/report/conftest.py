import pytest

from rulesight.learning.summary import (
    AxiomSummary,
    ClauseSummary,
    RivalSummary,
    SizeRow,
    Summary,
    Suspect,
)
from rulesight.runs.run_folder import Record, Run

CLAUSE = "kp(X) :- in(A,X), in(B,X), color(A,red), closeby(A,B)."


@pytest.fixture
def full_run():
    """A run whose summary has one of everything."""
    scene = {"objects": [{"color": "blue", "mass": 2.0}, {}], "relationships": {"on": [[1], []]}}
    summary = Summary(
        program=[ClauseSummary(CLAUSE, 0.97, 19, 1)],
        accuracy={"train": 0.925, "test": 0.875},
        examples={"train": 40, "test": 8},
        parameters={"closeby": "centres nearer than 0.165 of the image"},
        sizes=[SizeRow("kp", 1, 0.625, 40, ["kp(X) :- color(A,red)."])],
        rivals=[RivalSummary("kp", ["kp(X) :- in(A,X), color(A,blue)."], scene, True)],
        suspects=[Suspect("odd.png", False, 0.98)],
        axioms=[AxiomSummary("tidy", "forall X: kp(X)", 2.0, 0.811, [("untidy.png", 0.02)])],
        loss=[0.7, 0.2],
        weights={CLAUSE: [0.5, 0.97]},
        stopped="time limit",
    )
    return Run(Record({"true": "kp"}, summary=summary), CLAUSE)
