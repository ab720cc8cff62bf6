"""Object vectors in the default layout."""

import torch

RED_TRIANGLE = (
    "kp(X) :- in(O1,X), in(O2,X), color(O1,red), shape(O1,triangle), diff_color_pair(O1,O2), "
    "diff_shape_pair(O1,O2), closeby(O1,O2)."
)


def at(*centres, side=0.02):
    """One scene of red squares."""
    half = side / 2
    rows = [[x - half, y - half, x + half, y + half, 1, 0, 0, 1, 0, 0, 1] for x, y in centres]
    return torch.tensor(rows, dtype=torch.float32).view(1, len(centres), 11)


def random_vectors(scenes, objects, seed=0):
    """Soft attributes, and objects near enough for ``closeby`` to be in doubt."""
    noise = torch.rand(scenes, objects, 11, generator=torch.Generator().manual_seed(seed))
    corner = noise[..., :2] * 0.3
    color, shape = ((4 * noise[..., i : i + 3]).softmax(-1) for i in (4, 7))
    box = [corner, corner + 0.05 + 0.02 * noise[..., 2:4]]
    return torch.cat([*box, color, shape, 0.8 + 0.19 * noise[..., 10:]], -1)
