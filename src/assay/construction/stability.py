"""Finds mechanisms from geometry alone. A solver misses one that the loads happen not to move."""

import numpy as np

from assay.construction.structure import Structure
from assay.core.errors import NoResultError

# The least strain per unit of movement. A cantilever of the most members allowed has about 2e-5.
LEAST_STRAIN = 1e-7
MOVES = ("move in x", "move in y", "rotate")


def unstable(why: str) -> NoResultError:
    return NoResultError(f"supports: the model is unstable: {why}", "add a support or a brace, or fix a joint")


def require_stable(structure: Structure) -> None:
    """Stable means that every possible movement of the nodes strains some member."""
    rigid = structure.rigid_joints
    for node in structure.nodes:
        if node.moment and node not in rigid and not node.held.rotation:
            raise unstable(f"node {node.name} is a hinge and carries a moment")
    free = [
        (node, axis) for node in structure.nodes for axis in range(3 if node in rigid else 2) if not node.held[axis]
    ]
    if not free:
        return
    first = {node: 3 * index for index, node in enumerate(structure.nodes)}
    # Rotations are scaled to lengths, so that the answer does not depend on the model's size.
    arm = {node: max(member.length for member in structure.members if node in member.rigid_ends) for node in rigid}
    rows = []
    for member in structure.members:
        cos, sin = member.direction
        i = first[member.start]
        j = first[member.end]
        rows.append({i: -cos, i + 1: -sin, j: cos, j + 1: sin})
        chord = {i: -sin, i + 1: cos, j: sin, j + 1: -cos}
        rows += [chord | {first[node] + 2: member.length / arm[node]} for node in member.rigid_ends]
    # Padded to a square, so that too few members show as zero singular values.
    strains = np.zeros((max(len(rows), len(free)), 3 * len(first)))
    for index, row in enumerate(rows):
        strains[index, list(row)] = list(row.values())
    _, sizes, modes = np.linalg.svd(strains[:, [first[node] + axis for node, axis in free]], full_matrices=False)
    if sizes[-1] < LEAST_STRAIN:
        # A movement is easier to picture than a rotation.
        shown = np.abs(modes[-1]) * [1e-3 if axis == 2 else 1 for _, axis in free]
        node, axis = free[int(shown.argmax())]
        raise unstable(f"node {node.name} can {MOVES[axis]} without straining any member")
