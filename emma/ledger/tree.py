"""An append-only Merkle tree (RFC 6962, section 2.1), and the proofs that it gives.

A subtree is complete when it has 2**level leaves, and its hash then never changes. Each is stored
with its last leaf, so an append writes one record and a proof reads O(log n) of them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from hashlib import sha256

HASH_SIZE = 32

# Given leaf indexes, returns for each what `Frontier.append` returned for that leaf.
ReadHashes = Callable[[Collection[int]], Mapping[int, bytes]]


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The largest complete subtrees, left to right: all that an append or the root needs."""

    def __init__(self, size: int = 0, packed: bytes = b"") -> None:
        self.size = size
        self._peaks = [packed[at : at + HASH_SIZE] for at in range(0, len(packed), HASH_SIZE)]

    def append(self, data: bytes) -> bytes:
        """Add a leaf. Returns the hashes of the subtrees that it completes, its own first."""
        completed = peak = leaf_hash(data)
        carry = self.size
        while carry & 1:
            peak = node_hash(self._peaks.pop(), peak)
            completed += peak
            carry >>= 1
        self._peaks.append(peak)
        self.size += 1
        return completed

    def root(self) -> bytes:
        return _fold(self._peaks)

    def packed(self) -> bytes:
        return b"".join(self._peaks)


def root_at(size: int, read: ReadHashes) -> bytes:
    return _hashes([range(size)], read)[0]


def inclusion_proof(index: int, size: int, read: ReadHashes) -> list[bytes]:
    if not 0 <= index < size:
        raise ValueError(f"A tree of {size} leaves has no leaf {index}.")
    span, siblings = range(size), []
    while len(span) > 1:
        span, sibling = _descend(span, index)
        siblings.append(sibling)
    return _hashes(siblings[::-1], read)


def includes(root: bytes, size: int, leaf: bytes, index: int, proof: Sequence[bytes]) -> bool:
    """Whether the proof puts this leaf hash at this index (RFC 9162, section 2.1.3.2)."""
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


def _descend(span: range, leaf: int) -> tuple[range, range]:
    """Split a node's leaves between its children. Return the half with `leaf`, then the other."""
    half = 1 << (len(span) - 1).bit_length() - 1
    left, right = span[:half], span[half:]
    return (left, right) if leaf in left else (right, left)


def _complete_subtrees(span: range) -> list[tuple[int, int]]:
    """Return the last leaf and the level of each complete subtree in the span, in order."""
    levels = [level for level in range(len(span).bit_length()) if len(span) >> level & 1]
    return [(span.start + (len(span) >> level << level) - 1, level) for level in reversed(levels)]


def _hashes(spans: list[range], read: ReadHashes) -> list[bytes]:
    nodes = [_complete_subtrees(span) for span in spans]
    stored = read({last for node in nodes for last, _ in node})
    return [
        _fold([stored[last][level * HASH_SIZE :][:HASH_SIZE] for last, level in node])
        for node in nodes
    ]


def _fold(peaks: list[bytes]) -> bytes:
    if not peaks:
        return sha256().digest()
    root = peaks[-1]
    for peak in reversed(peaks[:-1]):
        root = node_hash(peak, root)
    return root
