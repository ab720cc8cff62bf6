"""Gradients, rule weights, and what a training loop relies on."""

import copy
import itertools
import pickle
import runpy
from pathlib import Path

import pytest
import torch
from torch.nn.functional import binary_cross_entropy
from torch.nn.parallel import DistributedDataParallel

from rulesight import Reasoner, RulesightError
from rulesight.data.scenes_file import parse_scenes
from rulesight.fuzzy.descent import descend
from rulesight.reasoning import join
from rulesight.reasoning.chaining import Chaining
from rulesight.reasoning.conjunctions import POOLED
from tests.reasoning.vectors import RED_TRIANGLE, at, random_vectors

ROOT = Path(__file__).parents[2]
RULES = "joined(A,B) :- closeby(A,B). joined(A,C) :- color(B,red), closeby(A,B), joined(B,C)."
CANDIDATES = [
    RED_TRIANGLE,
    "kp(X) :- in(A,X), joined(A,B), \\+ (shape(C,circle), same_size(B,C)).",
    "kp(X) :- exactly(2, O, (in(O,X), color(O,blue))).",
    "kp(X) :- color(A,red), shape(B,square), in(C,X), color(D,blue), online(A,B,C,D,E).",
]


def softened(reasoner):
    """With logistics gentle enough for every pair of objects to have a gradient."""
    for name, threshold in {"closeby": 0.15, "same_size": 0.1, "online": 0.06}.items():
        reasoner.grounding[name].set_threshold(threshold, slope=3)
    return reasoner


@pytest.mark.parametrize(("sharpness", "cells"), [(None, 2**21), (3, 2**21), (None, 300), (3, 300)])
def test_gradcheck_from_the_loss(sharpness, cells, monkeypatch):
    monkeypatch.setattr(join, "CHUNK_CELLS", cells)
    reasoner = softened(Reasoner(RULES, CANDIDATES, slots=2, sharpness=sharpness)).double()
    vectors, mask = random_vectors(2, 5).double(), torch.arange(5) < torch.tensor([[5], [3]])
    used = ("logits", *(f"grounding.v_{name}" for name in ("closeby", "same_size", "online")))
    named = {k: one for k, one in reasoner.named_parameters() if k.startswith(used)}

    def loss(objects, *values):
        parameters = dict(zip(named, values, strict=True))
        truths = torch.func.functional_call(reasoner, parameters, (objects, mask))
        return binary_cross_entropy(truths, torch.tensor([1.0, 0.0]).double())

    inputs = (vectors.requires_grad_(), *named.values())
    assert all(gradient.any() for gradient in torch.autograd.grad(loss(*inputs), inputs))
    assert torch.autograd.gradcheck(loss, inputs, fast_mode=True, atol=1e-7, rtol=1e-4)


def test_smoothing_reaches_every_binding_and_only_in_training():
    vectors = random_vectors(1, 4).requires_grad_()
    reasoner, red = Reasoner("kp(X) :- color(O,red).", sharpness=2), vectors[0, :, 4]
    smoothed = reasoner(vectors)
    smoothed.backward()
    assert vectors.grad[0, :, 4].all()
    torch.testing.assert_close(smoothed[0], (red**3).sum() / (red**2).sum())
    assert reasoner.eval()(vectors) == red.max()


def test_slots_mix_their_candidates_and_combine_by_soft_or():
    vectors = random_vectors(4, 5)
    reasoner = Reasoner(RULES, CANDIDATES, slots=2)
    reasoner.logits.data[:] = torch.tensor([[0.0, 1, 3, 0, 1], [0, 0, 1, 0, 2]])
    alone = torch.stack([Reasoner([RULES, clause])(vectors) for clause in CANDIDATES])
    torch.testing.assert_close(reasoner(vectors), 1 - (1 - reasoner.weights @ alone).prod(0))
    assert [*reasoner.chosen()] == [reasoner.program.candidates[2]]


@pytest.mark.parametrize("most", [None, 500])
def test_refresh_follows_the_parameters(most):
    reasoner, vectors = softened(Reasoner(RULES, CANDIDATES, slots=2)), random_vectors(3, 5)
    chaining = reasoner.chain(vectors)
    before = reasoner.read(chaining)
    if most:
        chaining.focus({"closeby", "online"}, most)
    reasoner.grounding.set_thresholds({"closeby": 0.1, "online": 0.09})
    reasoner.logits.data[0, 1] = 2
    chaining.refresh({"closeby", "online"}, reasoner.weights)
    results = reasoner.read(chaining)[:, 0], reasoner(vectors)
    trained = [reasoner.logits, reasoner.grounding["closeby"].position]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(one.sum(), trained) for one in results))
    assert not torch.allclose(before[:, 0], results[0])


@pytest.mark.parametrize("body", ["online(A,B,C,D,E)", "at_least(9, A, closeby(A,_))"])
def test_backward_works_on_a_batch_with_too_few_objects(body):
    reasoner = Reasoner(f"kp(X) :- {body}.")
    reasoner(at((0, 0), (1, 1))).sum().backward()
    gradients = [one.grad for one in reasoner.parameters() if one.grad is not None]
    assert gradients and not any(gradients)


def test_distributed_training_with_unused_predicates():
    plain = softened(Reasoner(RULES, CANDIDATES))
    shared = copy.deepcopy(plain)
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        for module in (plain, DistributedDataParallel(shared)):
            for objects in (5, 2, 5):
                module(random_vectors(2, objects)).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    for ours, theirs in zip(plain.parameters(), shared.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)


def test_a_reasoner_that_has_run_can_be_pickled():
    reasoner, vectors = Reasoner(RULES, CANDIDATES), random_vectors(2, 5)
    assert torch.equal(reasoner(vectors), pickle.loads(pickle.dumps(reasoner))(vectors))


def test_scenes_in_another_layout_go_by_name():
    scenes = parse_scenes([{"objects": [{"shape": "circle", "age": 3}]}])
    assert Reasoner("kp(X) :- shape(O,circle).").truths(scenes).tolist() == [[1]]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Reasoner(RED_TRIANGLE, sharpness=0.5), "at least 1"),
        (lambda: Reasoner(RED_TRIANGLE, slots=0), "at least 1"),
        (lambda: Reasoner(RULES)(at((0, 0))), "no target"),
        (lambda: Reasoner(RULES, targets=["closeby"]), "must have the image"),
        (lambda: Reasoner(RULES).chain(at((0, 0))).block("joint"), "Did you mean 'joined'"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(RulesightError, match=message):
        misuse()


def test_a_network_before_the_reasoner_learns_from_scene_labels():
    torch.manual_seed(0)
    vectors = torch.zeros(200, 3, 11)
    vectors[..., 4:7], vectors[..., -1] = torch.eye(3)[torch.randint(3, (200, 3))], 1
    reasoner, network = Reasoner("kp(X) :- in(O,X), color(O,red)."), torch.nn.Linear(8, 3)
    labels, features = reasoner(vectors), vectors[..., 4:7] @ torch.randn(3, 8)

    def truths():
        colors = network(features).softmax(-1)
        return reasoner(torch.cat([vectors[..., :4], colors, vectors[..., 7:]], -1))

    assert ((truths() > 0.5) != labels).any()
    descend(lambda _: (truths() - labels).square().mean(), [(network.parameters(), 0.1)], 60)
    assert ((truths() > 0.5) == labels).all()


def test_the_benchmark_baseline_gives_the_same_answers():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/reasoner.py"))
    reasoner = Reasoner(candidates=benchmark["random_candidates"](6))
    vectors = benchmark["random_vectors"](4, doubt=0)
    truths = reasoner(vectors)
    assert truths.any()
    torch.testing.assert_close(benchmark["DenseReasoner"](reasoner)(vectors), truths)


def test_pooling_adds_the_odds_of_all_bindings_and_clauses():
    rules = "kp(X) :- in(A,X), in(B,X), color(A,C), color(B,C). kp(X) :- in(A,X), shape(A,circle)."
    reasoner = Reasoner(rules)
    vectors = torch.rand(5, 3, 11, generator=torch.Generator().manual_seed(0)) / 3
    vectors[..., -1] = 1
    chaining = Chaining(reasoner.program, reasoner.grounding(vectors), conjunction=POOLED)
    truths = [vectors[:, a, 8] for a in range(3)] + [
        vectors[:, a, colour] * vectors[:, b, colour]
        for a, b in itertools.permutations(range(3), 2)
        for colour in (4, 5, 6)
    ]
    odds = sum(one / (1 - one) for one in truths)
    assert torch.allclose(chaining.block("kp"), odds / (1 + odds), atol=1e-5)
