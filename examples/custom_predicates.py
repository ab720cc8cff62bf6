"""Two predicates of the user's own, each learned from image labels alone.

python examples/custom_predicates.py
rulesight learn DATA -o run --plugin examples/custom_predicates.py
"""

import torch
from torch import nn

from rulesight import RuleLearner, neural_predicate, sample_scenes


def centre(z):
    return (z[:, 0:2] + z[:, 2:4]) / 2


@neural_predicate("high", "object")
class High(nn.Module):
    """Near the top of the image. The line starts out far too low."""

    def __init__(self, line=0.8):
        super().__init__()
        self.line = nn.Parameter(torch.tensor(line))

    def forward(self, z):
        return torch.sigmoid(60 * (self.line - centre(z)[:, 1]))

    def describe(self):
        return f"centre above y = {self.line.item():.3f}"


@neural_predicate("special", "object")
class Special(nn.Module):
    """Whatever the labels make of an object's centre. It starts with random weights."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2, 24), nn.ReLU(), nn.Linear(24, 1), nn.Sigmoid())

    def forward(self, z):
        return self.layers(centre(z)).squeeze(1)


def main(seed=0):
    """Returns each predicate's learner, fitted to a task whose hidden concept it must pick up."""

    @neural_predicate("hidden", "object")
    def in_the_middle(z):
        return torch.sigmoid(300 * (0.3 - (centre(z) - 0.5).norm(dim=1)))

    tasks = {
        High: ("color(O,red), high(O)", High(line=0.3)),
        Special: ("shape(O,circle), hidden(O)", in_the_middle),
    }
    models = {}
    for predicate, (body, truth) in tasks.items():
        rule = f"kp(X) :- in(O,X), {body}."
        scenes, _ = sample_scenes(rule, 600, 100, 1000, predicates=[truth], seed=seed)
        models[predicate.__name__] = RuleLearner(predicates=[predicate], seed=seed).fit(scenes)
    return models


if __name__ == "__main__":
    for model in main().values():
        model.show(brief=True)
