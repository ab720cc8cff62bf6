"""The truth of comparisons between counts.

A count is held as its levels: the truths of "at least 0", "at least 1" and so on, on the last
axis. At least n is the conjunction of the n largest truths, just as with n distinct variables.
"""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

from rulesight.logic.language import IMAGE, OBJECT, Signature
from rulesight.logic.program import Counting
from rulesight.logic.syntax import OPPOSITES, Atom, NumberOf, Sign
from rulesight.reasoning.conjunctions import Conjunction


def compare_counts(
    counting: Counting,
    signatures: Mapping[str, Signature],
    block: Callable[[str], Tensor],
    present: Tensor,
    conjunction: Conjunction,
) -> Tensor:
    """The head's block. ``present`` is (scenes, objects): how far each object is there."""
    comparison, levels = counting.comparison, []
    for count, source in zip(comparison.counts, counting.sources, strict=True):
        signature = signatures[source.predicate]
        members = members_of(count, signature, block(source.predicate), present)
        ranked = conjunction.running(members.sort(descending=True).values)
        own = pad(pad(ranked, (1, 0), value=1), (0, 1))
        levels.append(own[_spread(source, counting.head, signatures[counting.head.predicate])])
    if isinstance(number := comparison.sides[-1], float):
        return _against_number(comparison.sign, levels[0], number, conjunction)
    if len(levels) == 1:
        exactly = _exactly(levels[0], conjunction)
        return pad(exactly[..., int(comparison.sign == "odd") :: 2], (0, 1)).amax(-1)
    longest = max(one.shape[-1] for one in levels)
    left, right = (pad(one, (0, longest - one.shape[-1])) for one in levels)
    more, fewer = (conjunction.both(a, 1 - b).amax(-1) for a, b in ((left, right), (right, left)))
    return _from_order(comparison.sign, 1 - fewer, 1 - more, conjunction)


def members_of(count: NumberOf, source: Signature, truths: Tensor, present: Tensor) -> Tensor:
    """(*constants, scenes, *objects, counted): how far each object or value adds to the count."""
    if source.types[-1] != OBJECT:
        return truths.movedim(len(source.constant_types) - 1, -1)
    if len(count.counted) == 1:
        return truths
    most, others = present.shape[1], source.objects - 2
    present = present.view(-1, *[1] * others, most)
    # A group is counted at its surest object, so that the order of the objects has no say.
    place = present.argsort(descending=True, stable=True).argsort()
    before = place[..., None, :] < place[..., None]
    first = 1 - (chained(truths) * before).amax(-1)
    # The objects that the goal is about are in no group.
    apart = 1 - torch.eye(most, dtype=truths.dtype, device=truths.device)
    for i in range(others):
        first = first * apart.view(*(most if j == i else 1 for j in range(others)), most)
    return first.minimum(present)


def chained(links: Tensor) -> Tensor:
    """For each two objects, the weakest link of the best chain between them, in any direction.

    Chains are found among the links' ranks, so the backward pass keeps nothing of the search.
    """
    links = links.maximum(links.transpose(-1, -2))
    truths, order = links.flatten(-2).sort()
    ranks = order.argsort().view(links.shape).int()
    for via in range(ranks.shape[-1]):
        ranks = ranks.maximum(ranks[..., via, None].minimum(ranks[..., via, None, :]))
    return truths.gather(-1, ranks.flatten(-2).long()).view(links.shape)


def _spread(source: Atom, head: Atom, signature: Signature) -> tuple[slice | None, ...]:
    """An index that gives a source's levels an axis for each term of the head that it lacks."""
    typed = [*zip(head.terms, signature.types, strict=True)]
    axes = [(slice(None) if term in source.terms else None, type_) for term, type_ in typed]
    constants = [axis for axis, type_ in axes if type_ not in (OBJECT, IMAGE)]
    return (*constants, slice(None), *(axis for axis, type_ in axes if type_ == OBJECT))


def _exactly(levels: Tensor, conjunction: Conjunction) -> Tensor:
    return conjunction.both(levels[..., :-1], 1 - levels[..., 1:])


def _against_number(sign: Sign, levels: Tensor, number: float, conjunction: Conjunction) -> Tensor:
    def at_least(least: int) -> Tensor:
        return levels[..., min(max(least, 0), levels.shape[-1] - 1)]

    at_most = 1 - at_least(math.floor(number) + 1)
    return _from_order(sign, at_least(math.ceil(number)), at_most, conjunction)


def _from_order(sign: Sign, at_least: Tensor, at_most: Tensor, conjunction: Conjunction) -> Tensor:
    equal = conjunction.both(at_least, at_most)
    truths = {">=": at_least, "=<": at_most, "=:=": equal}
    return truths[sign] if sign in truths else 1 - truths[OPPOSITES[sign]]
