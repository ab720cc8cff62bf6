"""A network of your own in front of the reasoner, trained from scene labels alone.

Each object is a noisy feature vector whose colour and shape nobody has labelled. The network
learns to read them, while the rule weights pick the clause that explains the labels.

Run as ``python examples/end_to_end.py``.
"""

import torch
from torch import Tensor, nn

from rulesight import Reasoner

OBJECTS, FEATURES = 4, 16
TRUE_RULE = "kp(X) :- in(A,X), in(B,X), color(A,red), shape(B,circle), left_of(A,B)."
CANDIDATES = [TRUE_RULE.replace("left_of", name) for name in ("above", "closeby", "left_of")]


def object_vectors(boxes: Tensor, colors: Tensor, shapes: Tensor) -> Tensor:
    """The default layout: box, three colours, three shapes, objectness."""
    return torch.cat([boxes, colors, shapes, torch.ones_like(boxes[..., :1])], -1)


def make_scenes(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Boxes, features, and the labels that the true rule gives."""
    corners = torch.rand(count, OBJECTS, 2) * 0.9
    boxes = torch.cat([corners, corners + 0.1], -1)
    colors, shapes = torch.eye(3)[torch.randint(3, (2, count, OBJECTS))]
    features = torch.cat([colors, shapes], -1) @ torch.randn(6, FEATURES)
    labels = Reasoner(TRUE_RULE)(object_vectors(boxes, colors, shapes))
    return boxes, features + 0.3 * torch.randn_like(features), labels


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = nn.Sequential(nn.Linear(FEATURES, 32), nn.ReLU(), nn.Linear(32, 6))
        self.reasoner = Reasoner(candidates=CANDIDATES, sharpness=4)

    def forward(self, boxes: Tensor, features: Tensor) -> Tensor:
        colors, shapes = self.network(features).split(3, -1)
        return self.reasoner(object_vectors(boxes, colors.softmax(-1), shapes.softmax(-1)))


def main(steps: int = 150, seed: int = 0) -> dict[str, float | str]:
    torch.manual_seed(seed)
    (boxes, test_boxes), (features, test_features), (labels, test_labels) = (
        part.chunk(2) for part in make_scenes(2000)
    )
    model = Classifier()

    def test_accuracy() -> float:
        predicted = model.eval()(test_boxes, test_features) > 0.5
        return float((predicted == test_labels.bool()).float().mean())

    before = test_accuracy()
    groups = [
        {"params": model.network.parameters()},
        {"params": [model.reasoner.logits], "lr": 0.1},
    ]
    optimiser = torch.optim.Adam(groups, lr=0.01)
    model.train()
    for _ in range(steps):
        batch = torch.randint(len(labels), (128,))
        loss = nn.functional.binary_cross_entropy(
            model(boxes[batch], features[batch]), labels[batch]
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    ((clause, weight),) = model.reasoner.chosen().items()
    return {"before": before, "accuracy": test_accuracy(), "clause": str(clause), "weight": weight}


if __name__ == "__main__":
    for name, figure in main().items():
        print(f"{name}: {figure}")
