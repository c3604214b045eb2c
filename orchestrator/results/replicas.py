"""Whether a run's replicas hold one history."""

from collections.abc import Iterable
from contextlib import ExitStack, closing

from nodes.ledger.store import Store
from orchestrator.folder import RunFolder


def forked(nodes: Iterable[str], folder: RunFolder) -> bool:
    """Each block names its parent, so it is enough to look for each head in the longest chain."""
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(folder.chain(name)))) for name in nodes]
        heights = {store: store.height or 0 for store in stores}
        longest = max(stores, key=heights.__getitem__)
        return any(store.header(top) != longest.header(top) for store, top in heights.items())
