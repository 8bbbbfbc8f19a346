"""Which agents' rules a task meets, and how strongly."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from msgspec import Struct
from pathspec import GitIgnoreSpec

from assay.claim_gate.agents.actions import RequestedActions
from assay.claim_gate.agents.roster import Agent, roster
from assay.claim_gate.agents.task_text import Span
from assay.claim_gate.capabilities.capability import CONSTRUCTION
from assay.core.errors import AssayError
from assay.project.config import CONFIG_FILE

PLAIN = 3.0  # a phrase of this weight is clear without any other
SUGGESTS = 2.0  # any less is only a hint
BETWEEN = " … "  # in the text of a match on two parts
_AND = " & "
_NEAR = 45  # words between the parts of a rule: further apart, they are about different things
_MOST_PAIRED = 12  # places tried for each part, so that a long task stays quick
_FADE = 0.6  # each further match counts for less, so that many mentions do not outweigh one request


class Match(Struct, frozen=True):
    """One rule that the task met."""

    agent: str
    text: str  # the task's own words, or a path
    weight: float  # as listed
    counts: float  # where it stands
    is_path: bool = False


def matches(request: RequestedActions, paths: Sequence[str], agents: Mapping[str, Agent]) -> list[Match]:
    """The strongest first. Of two phrases, one inside the other, only the longer is meant."""
    found = [
        (agent.name, phrase, weight, is_action, span)
        for agent in agents.values()
        for is_action, weights in ((False, agent.keywords), (True, agent.actions))
        for phrase, weight in weights.items()
        if _AND not in phrase
        for span in request.find(phrase)
    ]
    inner = {part for span in {span for *_, span in found if span.whole} for part in _parts(span)}
    struck = {(name, span) for name, _, weight, _, span in found if not weight}
    best: dict[tuple[str, str], Match] = {}
    for name, _, weight, is_action, span in found:
        if (span.start, span.end) not in inner and (name, span) not in struck:
            match = Match(name, request.reading.quote(span), weight, round(weight * request.force(span, is_action), 2))
            best[name, match.text] = max(match, best.get((name, match.text), match), key=lambda one: one.counts)
    for match in (match for agent in agents.values() for match in _by_pair(request, agent)):
        best.setdefault((match.agent, match.text), match)
    by_path = (match for agent in agents.values() for match in _by_path(agent, paths))
    return sorted((one for one in (*best.values(), *by_path) if one.counts), key=lambda one: -one.counts)


def score(found: Sequence[Match], agent: str) -> float:
    own = (one.counts for one in found if one.agent == agent)
    return sum(counts * _FADE**rank for rank, counts in enumerate(own))


def is_plain(found: Sequence[Match]) -> bool:
    """One clear phrase, or two that suggest it. No number of hints such as "load" and "column" will do."""
    return any(one.weight >= PLAIN for one in found) or sum(one.weight >= SUGGESTS for one in found) > 1


def _parts(span: Span) -> Iterator[tuple[int, int]]:
    every = ((start, end) for start in range(span.start, span.end) for end in range(start + 1, span.end + 1))
    return (part for part in every if part != (span.start, span.end))


def _by_pair(request: RequestedActions, agent: Agent) -> Iterator[Match]:
    """Everyday words say little alone and much together: "roof" and "hold", in either order and across clauses."""
    for phrase, weight in (agent.keywords | agent.actions).items():
        one, joined, other = phrase.partition(_AND)
        if not joined or not (ones := request.find(one)):
            continue
        pairs = [
            (min(request.force(a, is_action=False), request.force(b, is_action=False)), a, b)
            for a, b in map(sorted, product(ones[:_MOST_PAIRED], request.find(other)[:_MOST_PAIRED]))
            if 0 <= b.start - a.end <= _NEAR
        ]
        if pairs:
            force, first, second = max(pairs)
            text = f"{request.reading.quote(first)}{BETWEEN}{request.reading.quote(second)}"
            yield Match(agent.name, text, weight, round(weight * force, 2))


def _by_path(agent: Agent, paths: Sequence[str]) -> list[Match]:
    if not paths:
        return []
    try:
        globs = GitIgnoreSpec.from_lines(glob.lower() for glob in agent.files)
    except ValueError as error:
        raise AssayError(f"{CONFIG_FILE}: agents.{agent.name}.files: {error}", "write it as in .gitignore") from None
    return [Match(agent.name, path, PLAIN, PLAIN, is_path=True) for path in paths if globs.match_file(path.lower())][:1]


def construction_phrases(text: str) -> list[str]:
    """The words of a text that are plainly about construction."""
    agents = {name: agent for name, agent in roster({}).items() if agent.domain == CONSTRUCTION}
    return list(
        dict.fromkeys(found.text for found in matches(RequestedActions(text), (), agents) if found.weight >= PLAIN)
    )
