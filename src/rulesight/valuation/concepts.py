"""The predicates that rulesight invents: small heads on one network that looks at crops."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

SIDE, WIDTH = 24, 64
_FAINT = 0.1  # a crop of less contrast than this is not amplified
_KINDS = 24


def ink(crops: Tensor) -> Tensor:
    """(B, 1, side, side): how far each pixel is from the crop's usual colour, from 0 to 1.

    A sign comes out the same in any colour and on any ground.
    """
    usual = crops[..., ::2, ::2].flatten(2).median(2).values[..., None, None]
    distance = (crops - usual).square().sum(1, keepdim=True).sqrt()
    return distance / distance.amax((2, 3), keepdim=True).clamp(min=2 * _FAINT)


class Encoder(nn.Module):
    """(B, 3, SIDE, SIDE) crops -> (B, WIDTH). It acts the same in training and in use.

    A ``colour_blind`` one cannot take over what the attribute ``color`` says more readably.
    """

    colour_blind: Tensor

    def __init__(self, colour_blind: bool = False) -> None:
        super().__init__()
        self.register_buffer("colour_blind", torch.tensor(colour_blind))
        self.layers = nn.Sequential(
            nn.Conv2d(3, 16, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(64 * (SIDE // 8) ** 2, WIDTH),
        )
        self.tint = nn.Linear(3, WIDTH, bias=False)
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, crops: Tensor) -> Tensor:
        crops = ink(crops).expand_as(crops) if self.colour_blind else crops
        # The convolutions see the pattern at one contrast, and the mean colour goes past them.
        colour = crops.mean((2, 3), keepdim=True)
        pattern = crops - colour
        contrast = pattern.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=_FAINT)
        pattern = (pattern / contrast).contiguous(memory_format=torch.channels_last)
        return layer_norm(self.layers(pattern) + self.tint(colour.flatten(1) - 0.5), (WIDTH,))


class Concept(nn.Module):
    """A predicate of one object or of a pair. It is called on the objects' embeddings.

    Concepts share their ``encoder``, which is among the parameters of each.
    """

    def __init__(self, encoder: nn.Module, arity: int) -> None:
        super().__init__()
        self.encoder, self.arity = encoder, arity
        self.head = nn.Linear(WIDTH, 1) if arity == 1 else _Sameness()

    def forward(self, *embeddings: Tensor) -> Tensor:
        """``arity`` times (..., WIDTH) -> (...)."""
        return torch.sigmoid(self.head(*embeddings)[..., 0])

    def negate(self) -> None:
        """Makes a concept of one object mean its opposite."""
        for parameter in self.head.parameters():
            parameter.data.neg_()


class _Sameness(nn.Module):
    """The log odds that two objects are of one kind, among kinds that it makes up itself.

    A freer function of the two would learn the training pairs by heart.
    """

    def __init__(self) -> None:
        super().__init__()
        self.kinds, self.scale = nn.Linear(WIDTH, _KINDS), nn.Linear(1, 1)
        nn.init.ones_(self.scale.weight)
        nn.init.zeros_(self.scale.bias)

    def forward(self, one: Tensor, other: Tensor) -> Tensor:
        same = (self.kinds(one).softmax(-1) * self.kinds(other).softmax(-1)).sum(-1, keepdim=True)
        return self.scale(same.logit(1e-4))
