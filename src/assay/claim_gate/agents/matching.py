"""Finds which agents' rules a task meets, and how strongly."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from operator import attrgetter

from msgspec import Struct
from pathspec import GitIgnoreSpec

from assay.claim_gate.agents.actions import RequestedActions
from assay.claim_gate.agents.roster import Agent, roster
from assay.claim_gate.agents.task_text import Span
from assay.claim_gate.capabilities.capability import CONSTRUCTION
from assay.core.errors import AssayError
from assay.project.config import CONFIG_FILE

CLEAR_WEIGHT = 3.0  # a phrase of this weight is clear without any other
SUGGESTIVE_WEIGHT = 2.0  # any less is only a hint
BETWEEN = " … "  # in the text of a match on two parts
_AND = " & "
_NEAR = 45  # words between the parts of a rule: further apart, they are about different things
_MOST_PAIRED = 12  # places tried for each part, so that a long task stays quick
_FADE = 0.6  # each further match counts for less, so that many mentions do not outweigh one request
_BY_STRENGTH = attrgetter("counts")


class Match(Struct, frozen=True):
    """One rule that the task met."""

    agent: str
    text: str  # the task's own words, or a path
    weight: float  # as the rule lists it
    counts: float  # the weight, adjusted for where the phrase stands
    is_path: bool = False


def find_matches(request: RequestedActions, paths: Sequence[str], agents: Mapping[str, Agent]) -> list[Match]:
    """Returns the strongest match first. Of two phrases, one inside the other, only the longer is meant."""
    hits = [
        (agent.name, phrase, weight, is_action, span)
        for agent in agents.values()
        for is_action, weights in ((False, agent.keywords), (True, agent.actions))
        for phrase, weight in weights.items()
        if _AND not in phrase
        for span in request.find(phrase)
    ]
    inner = {part for span in {span for *_, span in hits if span.whole} for part in _parts(span)}
    cancelled = {(name, span) for name, _, weight, _, span in hits if not weight}
    best: dict[tuple[str, str], Match] = {}
    for name, _, weight, is_action, span in hits:
        if (span.start, span.end) not in inner and (name, span) not in cancelled:
            match = Match(name, request.text.quote(span), weight, round(weight * request.emphasis(span, is_action), 2))
            best[name, match.text] = max(match, best.get((name, match.text), match), key=_BY_STRENGTH)
    for match in (match for agent in agents.values() for match in _by_pair(request, agent)):
        best.setdefault((match.agent, match.text), match)
    by_path = (match for agent in agents.values() for match in _by_path(agent, paths))
    return sorted((match for match in (*best.values(), *by_path) if match.counts), key=_BY_STRENGTH, reverse=True)


def score(matches: Sequence[Match], agent: str) -> float:
    strengths = (match.counts for match in matches if match.agent == agent)
    return sum(counts * _FADE**rank for rank, counts in enumerate(strengths))


def is_clear(matches: Sequence[Match]) -> bool:
    """It takes one clear phrase, or two suggestive ones. No number of hints such as "load" and "column" will do."""
    return (
        any(match.weight >= CLEAR_WEIGHT for match in matches)
        or sum(match.weight >= SUGGESTIVE_WEIGHT for match in matches) > 1
    )


def _parts(span: Span) -> Iterator[tuple[int, int]]:
    return (part for part in combinations(range(span.start, span.end + 1), 2) if part != (span.start, span.end))


def _by_pair(request: RequestedActions, agent: Agent) -> Iterator[Match]:
    """Everyday words say little alone and much together: "roof" and "hold", in either order and across clauses."""
    for phrase, weight in (agent.keywords | agent.actions).items():
        left, joined, right = phrase.partition(_AND)
        if not joined or not (left_spans := request.find(left)):
            continue
        pairs = [
            (min(request.emphasis(a, is_action=False), request.emphasis(b, is_action=False)), a, b)
            for a, b in map(sorted, product(left_spans[:_MOST_PAIRED], request.find(right)[:_MOST_PAIRED]))
            if 0 <= b.start - a.end <= _NEAR
        ]
        if pairs:
            emphasis, first, second = max(pairs)
            text = f"{request.text.quote(first)}{BETWEEN}{request.text.quote(second)}"
            yield Match(agent.name, text, weight, round(weight * emphasis, 2))


def _by_path(agent: Agent, paths: Sequence[str]) -> list[Match]:
    if not paths:
        return []
    try:
        globs = GitIgnoreSpec.from_lines(glob.lower() for glob in agent.files)
    except ValueError as error:
        raise AssayError(f"{CONFIG_FILE}: agents.{agent.name}.files: {error}", "write it as in .gitignore") from None
    return [
        Match(agent.name, path, CLEAR_WEIGHT, CLEAR_WEIGHT, is_path=True)
        for path in paths
        if globs.match_file(path.lower())
    ][:1]


def construction_phrases(text: str) -> list[str]:
    """Returns the words of a text that are plainly about construction."""
    agents = {name: agent for name, agent in roster({}).items() if agent.domain == CONSTRUCTION}
    return list(
        dict.fromkeys(
            match.text for match in find_matches(RequestedActions(text), (), agents) if match.weight >= CLEAR_WEIGHT
        )
    )
