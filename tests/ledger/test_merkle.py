import base64
import json
import os
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.ledger import merkle


def by_the_definition(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = max(1 << power for power in range(32) if 1 << power < len(leaves))
    return sha256(b"\1" + by_the_definition(leaves[:split]) + by_the_definition(leaves[split:])).digest()


def vectors(name):
    if not (folder := os.environ.get("ASSAY_MERKLE_VECTORS")):
        pytest.skip("ASSAY_MERKLE_VECTORS does not name a folder with transparency-dev/merkle's vectors")
    rows = [json.loads(line) for line in Path(folder, name).read_text().splitlines()]
    assert {row["wantErr"] for row in rows} == {True, False}
    return [(row, [base64.b64decode(step) for step in row["proof"] or ()]) for row in rows]


def test_the_published_inclusion_vectors():
    for row, proof in vectors("inclusion.jsonl"):
        leaf = base64.b64decode(row["leafHash"])
        root = base64.b64decode(row["root"])
        assert merkle.proves_inclusion(proof, leaf, row["leafIdx"], row["treeSize"], root) != row["wantErr"], row


def test_the_published_consistency_vectors():
    for row, proof in vectors("consistency.jsonl"):
        old = base64.b64decode(row["root1"])
        new = base64.b64decode(row["root2"])
        assert merkle.proves_consistency(proof, row["size1"], old, row["size2"], new) != row["wantErr"], row


@given(st.lists(st.binary(max_size=4), max_size=40))
def test_the_root_is_the_one_that_the_rfc_defines(leaves):
    assert merkle.root_of([merkle.leaf_hash(leaf) for leaf in leaves]) == by_the_definition(leaves)


@given(st.integers(1, 70), st.data())
def test_proofs_hold_for_what_they_prove_and_for_nothing_else(size, data):
    hashes = [merkle.leaf_hash(b"%d" % number) for number in range(size)]
    index = data.draw(st.integers(0, size - 1))
    root = merkle.root_of(hashes)
    old = merkle.root_of(hashes[: index + 1])
    other = merkle.leaf_hash(b"other")
    inclusion = merkle.inclusion_proof(hashes, index)
    consistency = merkle.consistency_proof(hashes, index + 1)
    assert merkle.proves_inclusion(inclusion, hashes[index], index, size, root)
    assert not merkle.proves_inclusion(inclusion, other, index, size, root)
    assert merkle.proves_consistency(consistency, index + 1, old, size, root)
    assert not merkle.proves_consistency(consistency, index + 1, other, size, root)
