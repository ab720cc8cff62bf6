"""From pixels to a rule, with no label on any object: "a 3 is left of a 7".

Nothing tells rulesight what a digit is. It invents two concepts, and pictures them in the run.

Run as ``python examples/end_to_end.py [FOLDER]``.
"""

import random
import sys
from pathlib import Path

import cv2
import numpy as np

from rulesight import RuleLearner

SIDE, OBJECTS = 160, 4


def draw(digits: list[int], rng: random.Random) -> np.ndarray:
    """The digits from left to right, in any font and at any height."""
    image = np.full((SIDE, SIDE, 3), 255, np.uint8)
    for place, digit in enumerate(digits):
        corner = (place * SIDE // OBJECTS + rng.randrange(4, 14), rng.randrange(30, SIDE - 5))
        font, scale = rng.choice([0, 2, 3, 4, 6]), rng.uniform(0.8, 1.1)
        cv2.putText(image, str(digit), corner, font, scale, (0, 0, 0), 2, cv2.LINE_AA)
    return image


def three_left_of_seven(digits: list[int]) -> bool:
    return 3 in digits and 7 in digits[digits.index(3) :]


def main(folder: Path, train: int = 800, kinds: tuple[int, ...] = (*range(10),)) -> RuleLearner:
    rng = random.Random(0)
    for number in range(train + train // 4):
        label, digits = number % 2 == 1, rng.choices(kinds, k=OBJECTS)
        while three_left_of_seven(digits) != label:
            digits = rng.choices(kinds, k=OBJECTS)
        place = folder / "figures" / ("train" if number < train else "test") / str(label).lower()
        place.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(place / f"{number}.png"), draw(digits, rng))

    model = RuleLearner().fit(folder / "figures")
    model.save(folder / "run")
    return model


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "out/end_to_end")).show(brief=True)
