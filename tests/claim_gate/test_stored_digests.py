"""Stored receipts and approvals name a capability by its digest, so moving its code must not change that."""

import pytest

from assay.claim_gate.capabilities.registry import Registry

# As release 0.1.0 computes them.
RELEASED = {
    "bim.ids_check": "5804439aabd13618a477c2045d49139daee49ec1deda07afc840ecca67a543d3",
    "knowledge.lookup": "7f93b80b6d2347e955753d01ce12b4e01f9ea4dcfd2e0d00ae04669b19b69aed",
    "repo.fact": "341c03621ed68a6f28a6e41dad930f4efce316c7c71a7e694ea49a1886271b73",
    "repo.lint": "928f785a496fff8dce357c5e352d35b8092f472738b362ac47b1e1d389823095",
    "repo.security_scan": "5c7bba1485fab3bf1934196cd7001e23ac4dc67da9ce1c11ee948b40756c2426",
    "repo.tests": "ef4abcf9faeabb108558d19b665b8a8fa3fd539b6e51953fac41b34b808c319e",
    "schema.validate": "bc00b25bf93d787f0cbaffb00372c00f3ed1844e7031439bf35d009a5a5b5f45",
    "solver.beam": "a75ff96de84d6ab9e13fdbcc03748d6d7840d141c247471fa78645f2972fc19b",
    "solver.frame": "a555b6b3d57c9a54bac64313ba7c9968dbb99441881c9e9f8ee97f7481ed5ce9",
    "solver.truss": "a7102f46eda71166301e8a351acf26f0713ca6a99cc83569763735e7c2e6a485",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_built_in_capability_keeps_its_released_digest(name):
    assert Registry({}).get(name).digest == RELEASED[name]
