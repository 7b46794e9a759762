"""Places on a plane for the nodes of a graph: t-SNE, and UMAP (McInnes, Healy and Melville).

The umap-learn package compiles for about a minute in every new process, which is far longer than
the analysis takes.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from traitgraph.arrays import Floats, Integers, kernel

Singles = NDArray[np.float32]

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
TSNE_STEPS = 300
UMAP_EPOCHS, NEGATIVE_SAMPLES, LONGEST_STEP = 500, 5, 4.0
# UMAP's closeness is 1 / (1 + A d^2B). These fit the usual minimum distance of 0.1.
A, B = 1.577, 0.895
SMOOTHING_STEPS = 50


def sunflower(count: int) -> Floats:
    """Points spread evenly over the unit disc, from its centre outwards."""
    turn = np.arange(count)
    radius, angle = np.sqrt((turn + 0.5) / count), GOLDEN_ANGLE * turn
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def tsne(squared_distance: Floats, seed: int, groups: Integers | None = None) -> Floats:
    """Exact t-SNE. Starting each of `groups` in one place keeps it from being torn in two."""
    count = len(squared_distance)
    if count < 4:
        return sunflower(count)
    start = 1e-2 * np.random.default_rng([seed, 2]).standard_normal((count, 2))
    if groups is not None:
        start += sunflower(int(groups.max()) + 1)[groups]
    perplexity = min(max(5.0, np.sqrt(count)), (count - 1) / 3)
    affinity = _affinities(squared_distance, perplexity)
    places = np.ascontiguousarray(start.T, np.float32)
    velocity, pull, push = (np.zeros_like(places) for _ in range(3))
    for step in range(TSNE_STEPS):
        early = step < TSNE_STEPS // 3
        normaliser = _forces(affinity, places, pull, push)
        gradient = (4 if early else 1) * pull - push / normaliser
        velocity = (0.5 if early else 0.85) * velocity - count / (4 if early else 1) * gradient
        places += velocity
    return places.T.astype(np.float64)


def _affinities(squared_distance: Floats, perplexity: float) -> Singles:
    """Each node's Gaussian neighbourhood, as wide as `perplexity` nodes, made symmetric."""
    excess = (squared_distance / (squared_distance.max() or 1)).astype(np.float32)
    np.fill_diagonal(excess, 1)
    excess -= excess.min(1, keepdims=True)
    log_precision, reach = np.full((len(excess), 1), 4, np.float32), 4.0
    for _ in range(10):
        exponent = np.minimum(np.exp(log_precision) * excess, 50)
        near = np.exp(-exponent)
        np.fill_diagonal(near, 0)
        total = near.sum(1, keepdims=True)
        entropy = np.log(total) + np.einsum("ab,ab->a", near, exponent)[:, None] / total
        log_precision += reach * np.sign(entropy - np.log(perplexity))
        reach /= 2
    near /= total
    return np.asarray((near + near.T) / (2 * len(near)))


@kernel
def _forces(affinity: Singles, places: Singles, pull: Singles, push: Singles) -> float:
    """The two halves of t-SNE's gradient, and the sum that normalises the second."""
    x, y = places[0], places[1]
    zero = normaliser = np.float32(0)
    one = np.float32(1)
    for node in range(len(x)):
        pull_x = pull_y = push_x = push_y = total = zero
        for other in range(len(x)):
            across, up = x[node] - x[other], y[node] - y[other]
            closeness = one / (one + across * across + up * up)
            total += closeness
            pull_x += affinity[node, other] * closeness * across
            pull_y += affinity[node, other] * closeness * up
            push_x += closeness * closeness * across
            push_y += closeness * closeness * up
        pull[0, node], pull[1, node] = pull_x, pull_y
        push[0, node], push[1, node] = push_x, push_y
        normaliser += total - one
    return float(normaliser)


def umap(distance: Floats, seed: int) -> Floats:
    """A place on the plane for each node."""
    count = len(distance)
    if count < 5:
        return sunflower(count)
    graph = neighbour_graph(distance, int(np.clip(np.sqrt(count), 3, 15)))
    random = np.random.default_rng([seed, 6])
    # Averaging over neighbours leaves the graph's smoothest directions, as a spectral start would.
    places, degree = random.standard_normal((count, 2)), graph.sum(1)[:, None]
    for _ in range(SMOOTHING_STEPS):
        places = (places + graph @ places / degree) / 2
    places = 10 * (places - places.min(0)) / np.ptp(places, axis=0)
    places += 1e-3 * random.standard_normal(places.shape)
    edges = graph.tocoo()
    heads, tails = edges.row.astype(np.int64), edges.col.astype(np.int64)
    for epoch in range(UMAP_EPOCHS):
        drawn = np.flatnonzero(random.random(edges.nnz) < edges.data)
        others = random.integers(count, size=(len(drawn), 1 + NEGATIVE_SAMPLES))
        others[:, 0] = tails[drawn]
        _descend(places, heads[drawn], others, 1 - epoch / UMAP_EPOCHS)
    return np.asarray(places)


def neighbour_graph(distance: Floats, neighbours: int) -> sparse.csr_array:
    """The fuzzy union of the nodes' neighbourhoods, which count the node itself.

    In each, the nearest other node has weight 1, and the weights sum to log2 of `neighbours`.
    """
    count = len(distance)
    apart = distance + np.diag(np.full(count, np.inf))
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : neighbours - 1]
    excess = np.take_along_axis(apart, nearest, 1) - apart.min(1, keepdims=True)
    log_width, reach = np.full((count, 1), np.log(distance.max() or 1) - 4), 4.0
    for _ in range(20):
        weights = np.exp(-excess / np.exp(log_width))
        log_width -= reach * np.sign(weights.sum(1, keepdims=True) - np.log2(neighbours))
        reach /= 2
    rows = np.repeat(np.arange(count), neighbours - 1)
    own = sparse.csr_array((weights.ravel(), (rows, nearest.ravel())), shape=distance.shape)
    return own + own.T - own * own.T


@kernel
def _descend(places: Floats, heads: Integers, others: Integers, rate: float) -> None:
    """Pull each head and the first of its `others` together, and push it from the rest."""
    for edge in range(len(heads)):
        head = heads[edge]
        for sample in range(others.shape[1]):
            other = others[edge, sample]
            across, up = places[head, 0] - places[other, 0], places[head, 1] - places[other, 1]
            square = across * across + up * up + 1e-12
            far = A * square**B
            force = 2 * B / (1 + far) * (1 / (square + 1e-3) if sample else -far / square)
            across = rate * min(max(force * across, -LONGEST_STEP), LONGEST_STEP)
            up = rate * min(max(force * up, -LONGEST_STEP), LONGEST_STEP)
            places[head, 0] += across
            places[head, 1] += up
            if sample == 0:
                places[other, 0] -= across
                places[other, 1] -= up
