"""Holds the reasoner to a brute-force evaluator and to clingo."""

import re
from dataclasses import replace

import pytest
import torch

from rulesight.logic.syntax import variables
from rulesight.reasoning import join
from rulesight.reasoning.conjunctions import PRODUCT
from rulesight.valuation.batch import Batch
from tests.reasoning.random_programs import EXACT, RandomProgram, random_scenes
from tests.reasoning.references import BruteForce, answer_set


@pytest.fixture
def seed(request, monkeypatch):
    """With every third seed, joins run a few rows at a time; with every fourth, all scenes
    count as crowded, though with no floor."""
    if request.param % 4 == 0:
        monkeypatch.setattr(join, "EXACT_BINDINGS", 0)
        monkeypatch.setitem(vars(PRODUCT), "crowded_floor", 0)
    if request.param % 3 == 0:
        monkeypatch.setattr(join, "CHUNK_CELLS", 60)
    return request.param


def seeds(start, stop):
    return pytest.mark.parametrize("seed", range(start, stop), indirect=True)


def ground(name):
    """``p(obj0,red)`` as ``("p", (0, "red"))``."""
    predicate, *terms = re.findall(r"\w+", name)
    return predicate, tuple(int(term[3:]) if term.startswith("obj") else term for term in terms)


@seeds(0, 48)
def test_soft_facts_match_brute_force(seed):
    program, records = RandomProgram(seed), random_scenes(seed, soft=True)
    reasoner, scenes = program.reasoner(records)
    truths, names = reasoner.chain(Batch.of(scenes)).matrix(program.derived)
    for row, record in zip(truths.tolist(), records, strict=True):
        expected = BruteForce(program, record).truths
        assert row == pytest.approx([expected[ground(name)] for name in names], abs=1e-4), (
            program.text
        )


@seeds(1000, 1048)
def test_crisp_facts_match_clingo(seed):
    program, records = RandomProgram(seed, EXACT), random_scenes(seed, soft=False)
    reasoner, scenes = program.reasoner(records)
    reasoner.sharpness = 3.0 if seed % 2 else None
    truths, names = reasoner.chain(Batch.of(scenes)).matrix(program.derived)
    for row, record in zip(truths.tolist(), records, strict=True):
        model = answer_set(program, record)
        assert row == [float(name.replace("obj", "") in model) for name in names], program.text


@seeds(6000, 6048)
def test_verdicts_match_brute_force_and_are_clingos_model_of_the_facts_above_a_half(seed):
    program, records = RandomProgram(seed), random_scenes(seed, soft=True)
    reasoner, scenes = program.reasoner(records)
    truths, names = reasoner.judge(Batch.of(scenes)).matrix(program.derived)
    for row, record in zip(truths.tolist(), records, strict=True):
        model = answer_set(program, record, verdicts=True)
        expected = [name.replace("obj", "") in model for name in names]
        assert [truth > 0.5 for truth in row] == expected, program.text
        if seed % 4:  # a crowded scene's floor changes truths, though never a verdict
            weakest = BruteForce(program, record, verdicts=True).truths
            assert row == pytest.approx([weakest[ground(one)] for one in names], abs=1e-4)


@seeds(2000, 2012)
@pytest.mark.parametrize("sharpness", [None, 2.0])
def test_batch_padding_and_object_order_change_nothing(seed, sharpness, monkeypatch):
    program = RandomProgram(seed)
    reasoner, scenes = program.reasoner(random_scenes(seed, soft=True))
    reasoner.sharpness = sharpness
    batch = Batch.of(scenes)
    together = reasoner(batch)
    alone = torch.cat([reasoner(Batch.of(scenes[[i]])) for i in range(len(scenes))])
    order = torch.randperm(4, generator=torch.Generator().manual_seed(seed))
    reordered = replace(
        batch,
        vectors=batch.vectors[:, order],
        mask=batch.mask[:, order],
        relations={"touches": batch.relations["touches"][:, order][:, :, order]},
        remainders=batch.remainders[:, order],
    )
    shuffled = reasoner(reordered)
    scene_wide = [name for name in program.derived if "object" not in program.types[name]]
    verdicts = (reasoner.judge(one).matrix(scene_wide)[0] for one in (batch, reordered))
    torch.testing.assert_close(*verdicts)
    monkeypatch.setattr("rulesight.valuation.batch.BATCH_CELLS", 32)
    with torch.no_grad():
        torch.testing.assert_close(reasoner(batch), together)
    torch.testing.assert_close(alone, together)
    torch.testing.assert_close(shuffled, together)


@seeds(3000, 3020)
def test_best_bindings_are_the_best(seed):
    program, records = RandomProgram(seed, EXACT), random_scenes(seed, soft=True)
    reasoner, scenes = program.reasoner(records)
    chaining, most = reasoner.chain(Batch.of(scenes)), 1 + seed % 4
    references = [BruteForce(program, record) for record in records]
    for rule in (rule for name in program.derived for rule in reasoner.program.rules[name]):
        rows, values = chaining.best_bindings(rule, most)
        for scene, reference in enumerate(references):
            best = {}
            for binding, truth in reference.bindings(rule.clause.body, {}, variables([rule.head])):
                key = tuple(binding[name] for name in rule.objects)
                best[key] = max(best.get(key, 0), truth)
            own = (rows.scene == scene).nonzero()[:, 0].tolist()
            chosen = [tuple(int(rows.objects[name][row]) for name in rule.objects) for row in own]
            expected = sorted(filter(None, best.values()), reverse=True)[:most]
            assert len({*chosen}) == len(chosen)
            assert values[own].tolist() == pytest.approx(expected, abs=1e-5), rule.clause
            assert [best[key] for key in chosen] == pytest.approx(expected, abs=1e-5)


@seeds(4000, 4020)
def test_focus_keeps_the_answers(seed):
    program = RandomProgram(seed)
    reasoner, scenes = program.reasoner(random_scenes(seed, soft=True))
    chaining = reasoner.chain(Batch.of(scenes))
    expected = chaining.matrix(program.derived)[0]
    chaining.focus({"in", "color", "redder", "between"}, 1 + seed % 2)
    torch.testing.assert_close(chaining.matrix(program.derived)[0], expected)


@seeds(5000, 5010)
def test_tensors_are_made_on_the_device_of_the_input(seed):
    program = RandomProgram(seed)
    reasoner, scenes = program.reasoner(random_scenes(seed, soft=True))
    reasoner.sharpness = 2.0
    expected = reasoner(Batch.of(scenes))
    with torch.device("meta"):  # where a tensor lands if its device is left out
        chaining = reasoner.chain(Batch.of(scenes))
        truths = reasoner.read(chaining)[:, 0]
        chaining.focus({"in", "color"}, 2)
        assert chaining.matrix(program.derived)[0].device.type == "cpu"
    assert torch.equal(truths, expected)
