"""Sorts crops by their looks, without labels. Only a first guess at concepts rests on this."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, conv2d, grid_sample, normalize, one_hot, pad

from rulesight.valuation.concepts import ink

DIRECTIONS, CELL = 8, 4
COMPONENTS, NEIGHBOURS, DIFFUSIONS = 50, 16, 200
KMEANS_STARTS, KMEANS_STEPS = 3, 15
RINGS, LEVELS = 12, 6
MOST_SHADES, ONE_SHADE = 12, 0.18  # a distance between colours whose channels run from 0 to 1
MOST_SLANT = 0.6
_ROWS_AT_ONCE = 1000


def layout(crops: Tensor) -> Tensor:
    """Which way the edges run in each part of a crop. It tells signs and directions apart."""
    grey = _upright(ink(crops))
    sobel = grey.new_tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
    angles = torch.arange(DIRECTIONS, device=grey.device)[:, None, None] * 2 * math.pi / DIRECTIONS
    filters = (angles.cos() * sobel + angles.sin() * sobel.T)[:, None]
    edges = conv2d(pad(grey, (1, 1, 1, 1), "replicate"), filters).relu().square()
    cells = avg_pool2d(avg_pool2d(edges, 2), CELL - 1, stride=CELL // 2, padding=1)
    return normalize(cells.flatten(1) ** 0.25)


def texture(crops: Tensor) -> Tensor:
    """How fine a crop's pattern is, how directed, and how dark, however it is turned or moved."""
    grey = ink(crops)[:, 0]
    side = grey.shape[-1]
    window = torch.hann_window(side + 2, periodic=False, device=grey.device)[1:-1]
    window = window * window[:, None]
    mean = (grey * window).sum((1, 2), keepdim=True) / window.sum()
    spectrum = torch.fft.fft2((grey - mean) * window).abs().flatten(1)
    steps = torch.fft.fftfreq(side, device=grey.device)
    waves = torch.complex(*torch.meshgrid(steps, steps, indexing="ij")).flatten()
    rings = one_hot((waves.abs() * 2 * RINGS).long().clamp(max=RINGS - 1), RINGS).to(grey)
    fineness = normalize((spectrum @ rings).sqrt()) * 2
    power = normalize(spectrum.square(), p=1).to(waves.dtype)
    directedness = torch.stack([(power @ waves.sgn() ** fold).abs() for fold in (2, 4, 6)], 1)
    levels = torch.linspace(0, 1, LEVELS + 2, device=grey.device)[1:-1]
    darkness = ((grey[..., None] > levels) * window[..., None]).sum((1, 2)) / window.sum()
    return torch.cat([fineness, directedness, darkness / 2], 1)


def _upright(grey: Tensor) -> Tensor:
    """Centred on its ink, and with most of a handwriting's slant taken out."""
    side = grey.shape[-1]
    steps = (2 * torch.arange(side, device=grey.device) + 1) / side - 1
    mass = normalize(grey.flatten(1), p=1).view(-1, side, side)

    def mean(values: Tensor) -> Tensor:
        return (mass * values).sum((1, 2), keepdim=True)

    x, y = mean(steps), mean(steps[:, None])
    slant = mean((steps - x) * (steps[:, None] - y)) / (mean((steps[:, None] - y) ** 2) + 1e-6)
    across = steps + x + slant.clamp(-MOST_SLANT, MOST_SLANT) * steps[:, None]
    grid = torch.stack([across, (steps[:, None] + y).expand_as(across)], -1)
    return grid_sample(grey, grid, align_corners=False)


def colour(crops: Tensor) -> Tensor:
    """The mean of the colours that differ most from a crop's rim, whatever shape they have."""
    rim = torch.cat([crops[..., 0], crops[..., -1], crops[..., 0, :], crops[..., -1, :]], 2)
    pixels = crops.flatten(2)
    distances = (pixels - rim.median(2, keepdim=True).values).square().sum(1, keepdim=True)
    return (pixels * normalize(distances.square(), p=1, dim=2)).sum(2)


def shades(colours: Tensor) -> Tensor:
    """Each colour's group. The commonest shade gathers all near it, then the next, and so on."""
    groups = torch.full((len(colours),), MOST_SHADES)
    for number in range(MOST_SHADES):
        if not len(left := (groups == MOST_SHADES).nonzero()[:, 0]):
            break
        near = torch.cdist(colours[left[:_ROWS_AT_ONCE]], colours[left]) < ONE_SHADE
        groups[left[near[near.sum(1).argmax()]]] = number
    return groups


def principal_axes(features: Tensor) -> Tensor:
    """(features, at most COMPONENTS). They are half whitened, so that details count too."""
    variances, axes = torch.linalg.eigh(features.T.cov())
    return (axes / (variances + 1e-3 * variances.max() + 1e-12) ** 0.25)[:, -COMPONENTS:]


def nearest(points: Tensor, among: Tensor, count: int) -> Tensor:
    """(points, count) indexes."""
    lengths = among.square().sum(1) / 2
    parts = points.split(_ROWS_AT_ONCE)
    return torch.cat([(part @ among.T - lengths).topk(count).indices for part in parts])


def clusterings(points: Tensor, sizes: tuple[int, ...]) -> list[Tensor]:
    """For each number of clusters, each point's cluster.

    The clusters are spectral: they follow chains of near neighbours, as a digit's variants form.
    """
    modes = _slowest_modes(nearest(points, points, min(NEIGHBOURS, len(points))), max(sizes) + 4)
    return [_k_means(normalize(modes[:, : size + 1]), size) for size in sizes]


def _slowest_modes(neighbours: Tensor, count: int) -> Tensor:
    """The leading eigenvectors of the neighbour graph, by letting random values diffuse in it."""
    size, width = neighbours.shape
    own = torch.arange(size).repeat_interleave(width)
    ends = torch.stack(
        [torch.cat([own, neighbours.flatten()]), torch.cat([neighbours.flatten(), own])]
    )
    scale = ends[0].bincount().rsqrt()
    graph = torch.sparse_coo_tensor(ends, scale[ends].prod(0), check_invariants=False).coalesce()
    modes = torch.randn(size, min(count, size))
    for step in range(DIFFUSIONS):
        modes = graph @ modes
        modes = torch.linalg.qr(modes).Q if step % 10 == 9 else modes
    return modes @ torch.linalg.eigh(modes.T @ (graph @ modes)).eigenvectors.flip(1)


def _k_means(points: Tensor, count: int) -> Tensor:
    """Of points on the unit sphere."""
    tries = []
    for _ in range(KMEANS_STARTS):
        centres = points[torch.randint(len(points), (1,))]
        while len(centres) < count:
            distances = (1 - (points @ centres.T).amax(1)).clamp(min=1e-6)
            centres = torch.cat([centres, points[distances.square().multinomial(1)]])
        for _ in range(KMEANS_STEPS):
            closeness, clusters = (points @ centres.T).max(1)
            centres = normalize(torch.zeros_like(centres).index_add(0, clusters, points))
        tries.append((float(closeness.sum()), clusters))
    return max(tries, key=lambda one: one[0])[1]
