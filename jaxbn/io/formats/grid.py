"""Places for the nodes, since Hugin and GeNIe would draw them all on one spot."""

from collections import Counter
from collections.abc import Hashable

from jaxbn.models.network import Network

WIDTH, HEIGHT = 100, 40


def corners(network: Network) -> dict[Hashable, tuple[int, int]]:
    """From the top left, with each node in a row below its parents."""
    rows: dict[Hashable, int] = {}
    filled, found = Counter[int](), {}
    for node in network.order:
        row = rows[node] = 1 + max((rows[parent] for parent in network.parents[node]), default=-1)
        found[node] = (HEIGHT + filled[row] * (WIDTH + HEIGHT), HEIGHT + row * 3 * HEIGHT)
        filled[row] += 1
    return found
