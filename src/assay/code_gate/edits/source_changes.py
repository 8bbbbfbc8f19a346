"""This module reads from the source's own diff what was renamed, moved or removed. The tests have no say in it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from rapidfuzz.distance import Indel

from assay.code_gate.edits.declarations import Declaration, declarations
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import CODE
from assay.project.test_syntax.imports import Address, address_of_file

T = TypeVar("T", bound=Hashable)

_ALIKE = 0.6  # this share of two pieces of code must be the same, for one to be the other's new version
_MAX_COMPARISONS = 40_000  # beyond this, only exact copies are paired


class SourceChanges:
    def __init__(self, revised: Iterable[ChangedFile] = ()) -> None:
        self._files = [file for file in revised if file.path.endswith(CODE)]

    @cached_property
    def moved_files(self) -> dict[str, str]:
        return moved_files({file.path: (file.before, file.after) for file in self._files})

    @cached_property
    def successors(self) -> dict[Declaration, Declaration]:
        """Pairs each declaration that is no longer at its address with the one that it has become."""
        gone, arrived = self._gone_and_arrived
        pairs: dict[Declaration, Declaration] = {}
        for is_parameter in (False, True):
            old = [entry for entry in gone if entry.is_parameter == is_parameter]
            new = [entry for entry in arrived if entry.is_parameter == is_parameter]
            pairs |= pair_up(old, new, lambda entry: entry.name, lambda entry: entry.words)
        return pairs

    @cached_property
    def removed(self) -> list[Declaration]:
        return [entry for entry in self._gone_and_arrived[0] if entry not in self.successors and not entry.is_parameter]

    @cached_property
    def new_names(self) -> dict[str, set[str]]:
        """Maps each name that was given up to those that took its place. Two classes may have had it."""
        names = defaultdict(set)
        for old, new in self.successors.items():
            if old.name != new.name:
                names[old.name].add(new.name)
        return dict(names)

    @cached_property
    def new_addresses(self) -> dict[Address, Address]:
        addresses = {
            address_of_file(old): address_of_file(new)
            for old, new in self.moved_files.items()
            if not old.endswith(".go")  # the rest of its package may have stayed
        }
        addresses |= {old.address: new.address for old, new in self.successors.items() if not old.owner}
        return {old: new for old, new in addresses.items() if old != new}

    @cached_property
    def moved_names(self) -> set[str]:
        """Returns the old and new names of what is now in another module."""
        pairs = (
            (old, new) for old, new in self.successors.items() if address_of_file(old.path) != address_of_file(new.path)
        )
        return {entry.name for pair in pairs for entry in pair if not entry.owner}

    def __bool__(self) -> bool:
        return bool(self.new_addresses or self.new_names or self.removed)

    @cached_property
    def _gone_and_arrived(self) -> tuple[list[Declaration], list[Declaration]]:
        files = list(map(excerpt, self._files))
        old = _by_address(entry for file in files for entry in declarations(file.path, file.before))
        new = _by_address(entry for file in files for entry in declarations(file.path, file.after))
        return [old[key] for key in old if key not in new], [new[key] for key in new if key not in old]


def _by_address(entries: Iterable[Declaration]) -> dict[Address, Declaration]:
    """Keeps the longest of a name's declarations, which is its definition and not its export."""
    return {
        entry.address: entry for entry in sorted(entries, key=lambda entry: entry.node.end_byte - entry.node.start_byte)
    }


def moved_files(versions: Mapping[str, tuple[bytes, bytes]], alike: float = _ALIKE) -> dict[str, str]:
    """Pairs each removed file with the added one that is most like it."""
    removed = [path for path, (before, after) in sorted(versions.items()) if before and not after]
    added = [path for path, (before, after) in sorted(versions.items()) if after and not before]
    words = {path: re.findall(rb"\w+", b"".join(versions[path])) for path in (*removed, *added) if removed and added}
    return {} if not words else pair_up(removed, added, posixpath.basename, words.__getitem__, alike)


def pair_up(
    old: Sequence[T],
    new: Sequence[T],
    name_of: Callable[[T], str],
    words_of: Callable[[T], Sequence[Hashable]],
    alike: float = _ALIKE,
) -> dict[T, T]:
    """Pairs those that kept their name, and then those whose words are alike. The closest pairs go first."""
    pairs: dict[T, T] = {}
    keys: list[tuple[Callable[[T], Hashable], float]] = [
        (lambda item: (name_of(item), *words_of(item)), 0),
        (name_of, 0),
        (lambda item: tuple(words_of(item)), 0),
        (lambda item: "", alike),
    ]
    for key_of, least in keys:
        taken = set(pairs.values())
        groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate(([item for item in old if item not in pairs], new)):
            for item in items:
                if side == 0 or item not in taken:
                    groups[key_of(item)][side].append(item)
        for left, right in groups.values():
            pairs |= _closest(left, right, words_of, least)
    return pairs


def _closest(old: list[T], new: list[T], words_of: Callable[[T], Sequence[Hashable]], least: float) -> dict[T, T]:
    if len(old) * len(new) > _MAX_COMPARISONS:
        return {} if least else dict(zip(old, new, strict=False))
    distances = [
        (Indel.normalized_distance(words_of(before), words_of(after)), left, right)
        for left, before in enumerate(old)
        for right, after in enumerate(new)
    ]
    pairs: dict[T, T] = {}
    taken = set()
    for distance, left, right in sorted(distances):
        if 1 - distance >= least and old[left] not in pairs and right not in taken:
            pairs[old[left]] = new[right]
            taken.add(right)
    return pairs
