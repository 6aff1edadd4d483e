"""Checks Merkle proofs (RFC 9162, sections 2.1.3.2 and 2.1.4.2). It knows no storage."""

from collections.abc import Sequence

from emma.ledger.tree import HASH_SIZE, Frontier, node_hash


def includes(root: bytes, size: int, leaf: bytes, index: int, proof: Sequence[bytes]) -> bool:
    """Whether the tree has this leaf hash at this index."""
    if not 0 <= index < size:
        return False
    roots = _climb(leaf, index, size - 1, proof)
    return roots is not None and roots[1] == root


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    """Whether the old tree is the beginning of the new one."""
    if old_size == size:
        return not proof and old_root == root
    if old_size == 0:
        return not proof and old_root == Frontier().root()
    if not (0 < old_size < size and proof):
        return False
    # Start from the last complete subtree of the old tree, which may be the whole of it.
    level = (old_size & -old_size).bit_length() - 1
    start, *path = [old_root, *proof] if old_size == 1 << level else proof
    return _climb(start, old_size - 1 >> level, size - 1 >> level, path) == (old_root, root)


def _climb(
    start: bytes, index: int, last: int, path: Sequence[bytes]
) -> tuple[bytes, bytes] | None:
    """The roots of the tree that ends at node `index`, and of the one that ends at `last`."""
    if any(len(node) != HASH_SIZE for node in (start, *path)):
        return None
    partial = whole = start
    for sibling in path:
        if last == 0:
            return None
        while index == last and not index & 1:  # a node with no right sibling moves up as it is
            index, last = index >> 1, last >> 1
        if index & 1:
            partial, whole = node_hash(sibling, partial), node_hash(sibling, whole)
        else:
            whole = node_hash(whole, sibling)
        index, last = index >> 1, last >> 1
    return (partial, whole) if last == 0 else None
