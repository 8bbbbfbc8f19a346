from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.ledger.merkle import Frontier, leaf_hash

# The test leaves of Certificate Transparency's reference implementation, and the roots of some of their trees.
LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
ROOTS = {
    0: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    1: "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    2: "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    5: "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    6: "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    7: "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    8: "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
}


def root_of(leaves):
    tree = Frontier()
    for leaf in leaves:
        tree.add(leaf_hash(leaf))
    return tree.root()


def by_the_definition(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = max(1 << power for power in range(32) if 1 << power < len(leaves))
    return sha256(b"\1" + by_the_definition(leaves[:split]) + by_the_definition(leaves[split:])).digest()


@pytest.mark.parametrize("size", ROOTS)
def test_the_root_is_the_published_one(size):
    assert root_of(map(bytes.fromhex, LEAVES[:size])).hex() == ROOTS[size]


@given(st.lists(st.binary(max_size=4), max_size=40))
def test_the_root_is_the_one_that_the_rfc_defines(leaves):
    assert root_of(leaves) == by_the_definition(leaves)
