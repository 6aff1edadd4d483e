from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.ledger import tree

LEAVES = [str(number).encode() for number in range(300)]
STORED = dict(enumerate(map(tree.Frontier().append, LEAVES)))


def read(indexes):
    return {index: STORED[index] for index in indexes}


# RFC 6962, section 2.1, word for word.
def split(leaves):
    return max(2**power for power in range(20) if 2**power < len(leaves))


def mth(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\x00" + leaf for leaf in leaves)).digest()
    k = split(leaves)
    return sha256(b"\x01" + mth(leaves[:k]) + mth(leaves[k:])).digest()


def path(m, leaves):
    if len(leaves) == 1:
        return []
    k = split(leaves)
    if m < k:
        return [*path(m, leaves[:k]), mth(leaves[k:])]
    return [*path(m - k, leaves[k:]), mth(leaves[:k])]


def test_roots_are_the_rfcs_also_after_the_frontier_is_stored():
    frontier = tree.Frontier()
    for size in range(70):
        assert frontier.root() == tree.root_at(size, read) == mth(LEAVES[:size])
        frontier.append(LEAVES[size])
        frontier = tree.Frontier(frontier.size, frontier.packed())


def test_every_small_proof_is_the_rfcs_and_verifies():
    for size in range(1, 35):
        leaves = LEAVES[:size]
        for at in range(size):
            assert tree.inclusion_proof(at, size, read) == (proof := path(at, leaves))
            assert tree.includes(mth(leaves), size, mth([leaves[at]]), at, proof)


def damaged(proof):
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]


places = st.integers(2, 300).flatmap(lambda n: st.tuples(st.integers(1, n - 1), st.just(n)))


@given(places)
def test_an_inclusion_proof_holds_for_nothing_else(place):
    at, size = place
    root, leaf, proof = mth(LEAVES[:size]), mth([LEAVES[at]]), path(at, LEAVES[:size])
    assert not any(tree.includes(root, size, leaf, at, bad) for bad in damaged(proof))
    assert not any(tree.includes(root, size, leaf, other, proof) for other in (-1, at - 1, size))
    assert not tree.includes(root, size, mth([b"other"]), at, proof)


def test_a_proof_in_a_tree_of_a_trillion_reads_under_a_hundred_records():
    asked = []

    def blank(indexes):
        asked.extend(indexes)
        return dict.fromkeys(indexes, bytes(32 * 41))

    assert len(tree.inclusion_proof(12345, 10**12, blank)) == 40
    assert len(asked) < 100


def test_no_proof_is_given_beyond_the_tree():
    with pytest.raises(ValueError, match="no leaf 5"):
        tree.inclusion_proof(5, 5, read)
