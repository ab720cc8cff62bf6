"""Learn to read digits from the sums of pairs alone. Needs scikit-learn, for its images.

python examples/ltn_digits.py OUT
"""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from torch import Tensor, nn

from rulesight import ltn

AXIOMS = """
sums: forall diag(X in left, Y in right, N in sums):
    exists A, B in digits where add_up(A, B, N): shows(X, A) and shows(Y, B).
"""
TEST_IMAGES = 397
PAIRS = 5000


def plot(images: Tensor, truth: Tensor, guesses: Tensor, fit: ltn.Fit) -> Figure:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    curve, confusion, sample = figure.subplots(1, 3)
    curve.plot(fit.history)
    curve.set(xlabel="step", ylabel="satisfaction", title="Training on sums")
    counts = (10 * truth + guesses).bincount(minlength=100).reshape(10, 10)
    confusion.imshow(counts.numpy(), cmap="Blues")
    confusion.set(xlabel="read as", ylabel="digit", xticks=range(10), yticks=range(10))
    confusion.set_title("Test images")
    sheet = nn.functional.pad(images[:24].reshape(4, 6, 8, 8), (1, 3, 1, 1))
    sample.imshow(sheet.transpose(1, 2).reshape(40, 72).numpy(), cmap="Greys")
    for number, guess in enumerate(guesses[:24].tolist()):
        colour = "green" if guess == truth[number] else "red"
        sample.text(12 * (number % 6) + 8, 10 * (number // 6) + 8, str(guess), color=colour)
    sample.set(xticks=[], yticks=[], title="Some, as they were read")
    return figure


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path, help="folder for the plot")
    parser.add_argument("--short", action="store_true", help="a few steps, to see it work")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    torch.manual_seed(options.seed)
    pixels, digits = map(torch.tensor, load_digits(return_X_y=True))
    images, order = pixels.float() / 16, torch.randperm(len(pixels))
    test, train = order[:TEST_IMAGES], order[TEST_IMAGES:]
    left, right = train[torch.randint(len(train), (2, PAIRS))]
    pairs = {"left": images[left], "right": images[right], "sums": digits[left] + digits[right]}

    reader = nn.Sequential(nn.Linear(64, 128), nn.ELU(), nn.Linear(128, 10))
    knowledge = ltn.KnowledgeBase(
        AXIOMS,
        # A low p lets every reading of a sum share the gradient while none stands out yet.
        semantics=ltn.Semantics(exists=ltn.fuzzy_ops.AggregPMean(p=1)),
        shows=ltn.Predicate.from_logits(reader),
        add_up=lambda a, b, total: a + b == total,
        digits=torch.arange(10),
        **pairs,
    )
    steps, restarts = (150, 1) if options.short else (1500, 3)
    batches = ltn.minibatches(128, **pairs)
    fit = knowledge.fit(steps, rate=0.01, decay=True, restarts=restarts, batches=batches)

    guesses = reader(images[test]).argmax(1)
    accuracy = (guesses == digits[test]).float().mean().item()
    print(f"Accuracy on {len(test)} unseen images: {accuracy:.3f}")
    print("Satisfaction of each start:", *(f"{value:.4f}" for value in fit.restarts))
    readings = 10 - (pairs["sums"] - 9).abs()  # the pairs of digits that give each sum
    perfect = 1 - (1 - 1 / readings).square().mean().sqrt()
    print(
        f"A perfect reader would reach {perfect:.4f}, since 'exists' here is the mean over "
        "all the readings of a sum, and only one is right."
    )
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / "digits.png"
    plot(images[test], digits[test], guesses, fit).savefig(path)
    print(f"Wrote {path}")
    return accuracy


if __name__ == "__main__":
    torch.set_num_threads(1)  # on tensors this small, more threads only wait for each other
    main()
