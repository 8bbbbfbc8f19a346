"""`solver.truss` solves a plane truss with pinned joints, loaded at its nodes."""

import math

from assay.construction import layout
from assay.construction.fields import Fields, Keys
from assay.construction.results import Solution, kilo, milli, rounded
from assay.construction.structure import Member, Structure
from assay.construction.units import Dimension

SECTION: Keys = {"E": Dimension.STRESS, "A": Dimension.AREA}


def solve(input: dict[str, object]) -> dict[str, object]:
    fields = Fields(input, {**layout.KEYS, **SECTION})
    nodes = layout.read_nodes(fields, layout.SUPPORTS)
    members = []
    for name, row in layout.member_rows(fields, SECTION).items():
        start, end = layout.read_ends(row, nodes)
        modulus, area = (layout.read_stiffness(key, row, fields) for key in SECTION)
        # A pinned bar does not bend, but PyNite needs some inertia to release. This is a solid square's.
        members.append(Member(name, start, end, modulus, area, area**2 / 12, hinges=(True, True)))
    layout.require_joined(nodes, members)
    for where, table in fields.rows("loads", layout.MAX_LOADS, 'give a list such as [{node: C, fy: "-10 kN"}]'):
        load = Fields(table, {"node": None, **layout.FORCES}, where)
        node = nodes[load.choice("node", nodes)]
        node.add_load(*layout.read_components(load, ("fx", "fy")))
    limit = layout.read_limit_length(fields)

    from assay.construction.analysis import analyse

    return _report(analyse(Structure(list(nodes.values()), members)), limit)


def _report(solution: Solution, limit: float | None) -> dict[str, object]:
    displacements = {node.name: math.hypot(result.dx, result.dy) for node, result in solution.nodes.items()}
    forces = [0.0, *(result.axial for result in solution.members.values())]
    return {
        "deflection_mm": milli(max(displacements.values())),
        "limit_mm": milli(limit) if limit else None,
        "deflection_node": max(displacements, key=displacements.__getitem__),
        "max_tension_kN": kilo(max(forces)),
        "max_compression_kN": kilo(-min(forces)),
        "reactions": {
            node.name: {"fx_kN": kilo(result.fx), "fy_kN": kilo(result.fy)}
            for node, result in solution.nodes.items()
            if any(node.held)
        },
        "nodes": {
            node.name: {"dx_mm": milli(result.dx), "dy_mm": milli(result.dy)} for node, result in solution.nodes.items()
        },
        "members": {
            member.name: {"axial_kN": kilo(result.axial), "stress_MPa": rounded(result.axial / member.area / 1e6)}
            for member, result in solution.members.items()
        },
        "solver": solution.solver,
    }
