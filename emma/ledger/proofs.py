"""Checks a Merkle inclusion proof (RFC 9162, section 2.1.3.2). It knows no storage."""

from collections.abc import Sequence

from emma.ledger.tree import HASH_SIZE, node_hash


def includes(root: bytes, size: int, leaf: bytes, index: int, proof: Sequence[bytes]) -> bool:
    """Whether the tree has this leaf hash at this index."""
    if not 0 <= index < size or any(len(node) != HASH_SIZE for node in (leaf, *proof)):
        return False
    node, last = leaf, size - 1
    for sibling in proof:
        if last == 0:
            return False
        while index == last and not index & 1:  # a node with no right sibling moves up as it is
            index, last = index >> 1, last >> 1
        node = node_hash(sibling, node) if index & 1 else node_hash(node, sibling)
        index, last = index >> 1, last >> 1
    return last == 0 and node == root
