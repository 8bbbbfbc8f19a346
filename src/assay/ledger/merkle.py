"""The Merkle tree of RFC 6962, section 2.1."""

from collections.abc import Sequence
from hashlib import sha256

HASH_SIZE = 32


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The root of a growing tree, from one hash for each of its complete subtrees."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    def add(self, hashed: bytes) -> None:
        carries = self.size
        while carries & 1:
            hashed = _node_hash(self._peaks.pop(), hashed)
            carries >>= 1
        self._peaks.append(hashed)
        self.size += 1

    def root(self) -> bytes:
        if not self._peaks:
            return sha256().digest()
        root = self._peaks[-1]
        for peak in reversed(self._peaks[:-1]):
            root = _node_hash(peak, root)
        return root


def root_of(hashes: Sequence[bytes]) -> bytes:
    frontier = Frontier()
    for hashed in hashes:
        frontier.add(hashed)
    return frontier.root()


def inclusion_proof(hashes: Sequence[bytes], index: int) -> list[bytes]:
    return [root_of(hashes[part.start : part.stop]) for part in _siblings(range(index, index + 1), len(hashes))]


def proves_inclusion(proof: Sequence[bytes], hashed: bytes, index: int, size: int, root: bytes) -> bool:
    if not 0 <= index < size or len(hashed) != HASH_SIZE:
        return False
    siblings = _siblings(range(index, index + 1), size)
    if len(proof) != len(siblings):
        return False
    for part, sibling in zip(siblings, proof, strict=True):
        hashed = _node_hash(sibling, hashed) if part.start < index else _node_hash(hashed, sibling)
    return hashed == root


def consistency_proof(hashes: Sequence[bytes], old_size: int) -> list[bytes]:
    if old_size == len(hashes):
        return []
    last = _last_subtree(old_size)
    needed = ([last] if last.start else []) + _siblings(last, len(hashes))
    return [root_of(hashes[part.start : part.stop]) for part in needed]


def proves_consistency(proof: Sequence[bytes], old_size: int, old_root: bytes, size: int, root: bytes) -> bool:
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    last = _last_subtree(old_size)
    # When the old tree is itself that subtree, the proof leaves out the hash that the verifier has.
    hashes = list(proof) if last.start else [old_root, *proof]
    siblings = _siblings(last, size)
    if len(hashes) != len(siblings) + 1:
        return False
    old = new = hashes[0]
    for part, sibling in zip(siblings, hashes[1:], strict=True):
        if part.start < last.start:
            old = _node_hash(sibling, old)
            new = _node_hash(sibling, new)
        else:
            new = _node_hash(new, sibling)
    return (old, new) == (old_root, root)


def _last_subtree(size: int) -> range:
    """The leaves of the smallest complete subtree, which ends the tree."""
    return range(size - (size & -size), size)


def _siblings(subtree: range, size: int) -> list[range]:
    """The leaves under each sibling on the way from a subtree up to the root."""
    whole = range(size)
    siblings = []
    while whole != subtree:
        middle = whole.start + (1 << (whole.stop - whole.start - 1).bit_length() - 1)
        left = range(whole.start, middle)
        right = range(middle, whole.stop)
        whole, sibling = (left, right) if subtree.start < middle else (right, left)
        siblings.append(sibling)
    return siblings[::-1]
