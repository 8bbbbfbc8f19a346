"""The knowledge base says whether a clause applies, and finds the clauses that answer a question."""

import contextlib
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Self

import msgspec

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.capability import KnowledgeConfig
from assay.claim_gate.clauses import Clause, read_clauses
from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind
from assay.project.dates import read_date
from assay.project.files import relative_name
from assay.project.globs import matching
from assay.project.root import Project

_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv")
_APPROVED = ("approved", "已批准", "已审核")
_HAN = "[\u3400-\u9fff]"
_NEVER_HELD = {"draft", "rejected", "草案"}
_ENDED = {"withdrawn", "superseded", "obsolete", "repealed", "expired", "废止"}
_EVERYWHERE = {"*", "any", "all"}
_STOP_WORDS = frozenset("a an and are as at be by for in is it may must not of on or shall the to what with".split())  # noqa: SIM905


class Knowledge:
    def __init__(self, clauses: Iterable[tuple[str, Clause]]) -> None:
        self._clauses: dict[str, Clause] = {}
        self._successors: dict[str, list[Clause]] = defaultdict(list)
        self._files: set[str] = set()
        for file, clause in clauses:
            self._files.add(file)
            if self._clauses.setdefault(_normalize(clause.id), clause) != clause:
                raise AssayError(f"{file}: another clause has the id {clause.id}", "give each version its own id")
            for old in clause.supersedes:
                self._successors[_normalize(old)].append(clause)

    @classmethod
    def read(cls, project: Project, config: KnowledgeConfig) -> Self:
        names = _clause_files(project, config)
        return cls(
            (name, clause) for name in names for clause in read_clauses((project.root / name).read_bytes(), name)
        )

    def at_base(self, baseline: CaseBaseline, config: KnowledgeConfig) -> Self:
        """Returns the knowledge base at the base, given the base's `config`. An unreadable file there is skipped."""
        if not baseline.has_history:
            return self
        listed = matching(config.paths, baseline.files, "knowledge.paths")
        names = {name for name in listed if name.lower().endswith(_SUFFIXES)}
        names.update(_clause_files(baseline.project, config))
        if names == self._files and not any(map(baseline.is_edited, names)):
            return self
        clauses: dict[str, tuple[str, Clause]] = {}
        for name in sorted(names):
            contents = baseline.before(name) if baseline.is_edited(name) else baseline.now(name)
            with contextlib.suppress(AssayError):
                clauses |= {_normalize(clause.id): (name, clause) for clause in read_clauses(contents, name)}
        return type(self)(clauses.values())

    def evidence(self, clause_id: str, context: Mapping[str, str]) -> Evidence:
        clause = self._clauses.get(_normalize(clause_id))
        why = self.why_inapplicable(clause, context) if clause else "the knowledge base has no such clause"
        where = f"{clause.source} {clause.version}, p. {clause.page}: " if clause else ""
        return Evidence(
            id=short_id((clause or clause_id, why)),
            kind=EvidenceKind.CLAUSE,
            source=clause.id if clause else clause_id,
            summary=f"{where}“{' '.join(clause.text.split())[:200]}”" if clause else "",
            need_verify=why,
            remedy="cite a clause that applies: assay call knowledge.lookup finds them" if why else "",
        )

    def why_inapplicable(self, clause: Clause, context: Mapping[str, str]) -> str:
        """Returns why the clause is no evidence in this context, or "" if it is."""
        day = read_date(context["date"]) if context.get("date") else datetime.now(UTC).date()
        if successor := self._superseding(clause, day, context):
            return f"it is superseded by {successor.id}"
        if missing := [key for key in ("version", "source", "page") if not getattr(clause, key).strip()]:
            return f"it has no {' or '.join(missing)}"
        if not (clause.region or clause.discipline):
            return "it does not say where it applies"
        if not (clause.quality or clause.status):
            return "its quality is not given, so it is not approved"
        if why := contradiction(msgspec.structs.asdict(clause) | {"quality": clause.quality or clause.status}, context):
            return why
        if clause.effective and day < read_date(clause.effective):
            return f"it takes effect only on {read_date(clause.effective)}"
        if clause.expires and day > read_date(clause.expires):
            return f"it expired on {read_date(clause.expires)}"
        return ""

    def with_references(self, clause_id: str) -> list[Clause]:
        """Returns the clause, and those that it refers to."""
        clause = self._clauses.get(_normalize(clause_id))
        return (
            [clause, *filter(None, (self._clauses.get(_normalize(name)) for name in clause.references))]
            if clause
            else []
        )

    def search(self, query: str) -> list[Clause]:
        """Returns the best match first, by the rarity of the words that each clause shares with the query."""
        wanted = _terms(query)
        texts = {clause: f"{clause.id} {clause.title} {clause.text}" for clause in self._clauses.values()}
        shared = [(clause, wanted & (_terms(text) | set(re.findall(_HAN, text)))) for clause, text in texts.items()]
        counts = Counter(term for _, terms in shared for term in terms)
        scores = [
            (sum(math.log(1 + len(shared) / counts[term]) for term in terms), clause)
            for clause, terms in shared
            if terms
        ]
        return [clause for _, clause in sorted(scores, key=lambda pair: (-pair[0], pair[1].id))]

    def _superseding(self, clause: Clause, day: date, context: Mapping[str, str]) -> Clause | None:
        """A clause supersedes nothing if it never held, does not hold yet, or holds elsewhere."""
        seen = {clause.id}
        pending = list(self._successors.get(_normalize(clause.id), ()))
        while pending:
            if (later := pending.pop()).id not in seen:
                is_elsewhere = "region" in context and contradiction({"region": later.region}, context)
                is_early = later.effective and day < read_date(later.effective)
                has_held = _NEVER_HELD.isdisjoint(map(_normalize, (later.quality, later.status)))
                if has_held and not is_elsewhere and not is_early:
                    return later
                seen.add(later.id)
                pending += self._successors.get(_normalize(later.id), ())
        return None


def _clause_files(project: Project, config: KnowledgeConfig) -> list[str]:
    files = matching(config.paths, project.survey().files, "knowledge.paths")
    return sorted(relative_name(project.root, name) for name in files if name.lower().endswith(_SUFFIXES))


def contradiction(record: object, context: Mapping[str, str]) -> str:
    """Returns what a clause, or a tool's output, says of itself that keeps it from applying here."""
    fields = record if isinstance(record, dict) else {}
    if fields.get("superseded_by"):
        return f"it is superseded by {str(fields['superseded_by'])[:100]}"
    if (status := _normalize(str(fields.get("status")))) in _NEVER_HELD | _ENDED:
        return f"it is {status}, not approved"
    if fields.get("quality") and _normalize(str(fields["quality"])) not in _APPROVED:
        return f"its quality is {str(fields['quality'])[:100]}, not approved"
    for key in ("region", "discipline"):
        given = fields.get(key) or ()
        names = list(map(str, given if isinstance(given, list | tuple) else [given]))
        wanted = _normalize(context.get(key, ""))
        # A clause for CN holds in CN-SH too.
        if names and set(map(_normalize, names)).isdisjoint(_EVERYWHERE | {wanted, wanted.partition("-")[0]}):
            case = f"the case's is {context[key]}" if wanted else f"the case names no {key}"
            return f"it is for the {key} {', '.join(names)}, and {case}"
    return ""


def _normalize(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _terms(text: str) -> set[str]:
    """Returns English words without their common endings. Chinese has no spaces, so it gives pairs of characters."""
    plain = _normalize(text)
    words = {
        re.sub(r"(?<=\w{3})(?:ing|ed|e?s|e)$", "", word) for word in set(re.findall(r"[a-z0-9]+", plain)) - _STOP_WORDS
    }
    runs = re.findall(f"{_HAN}+", plain)
    return words | {run[at : at + 2] for run in runs for at in range(max(1, len(run) - 1))}
