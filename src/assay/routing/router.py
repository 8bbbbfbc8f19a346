"""Chooses which agent leads a task, which others join, and on which model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from assay.claim_gate.agents.actions import RequestedActions, common_words
from assay.claim_gate.agents.matching import SUGGESTIVE_WEIGHT, Match, find_matches, is_clear, score
from assay.claim_gate.agents.roster import Agent, ModelConfig, Tier, Tool
from assay.core.claims import STANDARDS, ClaimType
from assay.core.wording import listed
from assay.project.names import TEST_FOLDERS

NO_RULE = "no rule fits this task: choose an agent yourself, or add keywords under [agents.NAME] in assay.toml"
_MAX_MATCHES = 20
_NO_MODULES = TEST_FOLDERS | {"docs", "doc", "examples"}


class AgentChoice(Struct, frozen=True, kw_only=True):
    lead: str | None = None  # None when no rule fits
    escalate_to: tuple[str, ...] = ()
    family: str | None = None
    model: str | None = None  # the family's name, until [models] gives a real one
    tier: Tier | None = None
    tools: tuple[Tool, ...] = ()
    paths: tuple[str, ...] = ()  # what the lead may write
    must_not: str = ""
    why: tuple[str, ...]
    matched: tuple[Match, ...] = ()


def choose(
    task: str, paths: Sequence[str], agents: Mapping[str, Agent], models: Mapping[str, ModelConfig], domain: str | None
) -> AgentChoice:
    request = RequestedActions(task)
    matches = find_matches(request, paths, agents)
    domains, notes = _domains(matches, agents, domain)
    present = {name: agent for name, agent in agents.items() if agent.domain in domains}
    matches = [match for match in matches if match.agent in present]
    joining = dict(_brought_in(request, paths, matches, present))
    if not joining and not _says_enough(matches):
        return AgentChoice(why=(NO_RULE, *notes))
    lead = present[max(present, key=lambda name: (score(matches, name), name in joining))]
    called_for = joining.pop(lead.name, "")
    tier, tier_reason = _tier(request, lead)
    family, model = _model(lead, tier, models)
    evidence = listed([f'"{match.text}"' for match in matches if match.agent == lead.name], most=4) or called_for
    return AgentChoice(
        lead=lead.name,
        escalate_to=tuple(joining),
        family=family,
        model=model,
        tier=tier,
        tools=lead.tools,
        paths=(lead.paths or ("**",)) if "edit" in lead.tools else (),
        must_not=lead.must_not,
        why=(
            f"{lead.name} leads: {evidence}",
            *(f"{name} joins for {reason}" for name, reason in joining.items()),
            *notes,
            f"{tier} tier: {tier_reason}",
        ),
        matched=tuple(matches[:_MAX_MATCHES]),
    )


def _says_enough(matches: Sequence[Match]) -> bool:
    """Two hints at the same agent are enough. One is not: "write a poem" is no coding task."""
    hinted = {match.agent for match in matches}
    return len(hinted) < len(matches) or any(max(match.weight, match.counts) >= SUGGESTIVE_WEIGHT for match in matches)


def _domains(matches: Sequence[Match], agents: Mapping[str, Agent], setting: str | None) -> tuple[set[str], list[str]]:
    """Returns the domains whose agents take part, and notes that say why."""
    active = {"", setting or ""}
    notes = []
    for domain in sorted({agent.domain for agent in agents.values()} - active):
        signs = [match for match in matches if agents[match.agent].domain == domain]
        if is_clear(signs):
            active.add(domain)
            notes.append(f'{domain} agents take part: the task is plainly about it ("{signs[0].text}")')
        elif any(match.weight >= SUGGESTIVE_WEIGHT for match in signs):
            notes.append(
                f'{domain} agents stay out: the task is not plainly about it, and domain = "{domain}" is unset'
            )
    return active, notes


def _brought_in(
    request: RequestedActions, paths: Sequence[str], matches: Sequence[Match], agents: Mapping[str, Agent]
) -> Iterator[tuple[str, str]]:
    for name, agent in agents.items():
        spans = ((reason, request.first(phrases)) for reason, phrases in agent.bring_in.items())
        reasons = [f'{reason} ("{request.text.quote(span)}")' for reason, span in spans if span]
        its_matches = [match for match in matches if match.agent == name]
        reasons += [match.text for match in its_matches if match.is_path]
        if not reasons and agent.domain and is_clear(its_matches):
            reasons.append(f'its subject ("{its_matches[0].text}")')
        if name == STANDARDS[ClaimType.DELIVERY].lead and len(modules := _modules(paths)) > 1:
            reasons.append(f"work across modules ({listed(modules, most=3)})")
        if reasons:
            yield name, ", ".join(reasons)


def _modules(paths: Sequence[str]) -> list[str]:
    """Returns the source folders of these paths, none inside another. A module's tests and docs are part of it."""
    folders = {PurePosixPath(path) if path.endswith("/") else PurePosixPath(path).parent for path in paths}
    folders = {
        path for path in folders if path.parts and path.parts[0][0] != "." and _NO_MODULES.isdisjoint(path.parts)
    }
    return sorted(str(path) for path in folders if folders.isdisjoint(path.parents))


def _tier(request: RequestedActions, lead: Agent) -> tuple[Tier, str]:
    """What is asked comes before what is mentioned: a summary of a security review is still a summary."""
    tiers: tuple[Tier, ...] = ("strong", "cheap")
    mentioned = [
        (tier, span)
        for tier in tiers
        for phrase in common_words()["tier"][tier]
        for span in request.find(phrase)
        if request.emphasis(span, is_action=False)
    ]
    asked = [(tier, span) for tier, span in mentioned if request.opens_a_request(span)]
    for tier, span in asked or mentioned:
        # "Design the sort service" is no sorting job.
        if asked or tier == "strong" or request.emphasis(span, is_action=True) >= 1:
            return tier, f'"{request.text.quote(span)}"'
    return lead.tier, f"usual for {lead.name}"


def _model(lead: Agent, tier: Tier, models: Mapping[str, ModelConfig]) -> tuple[str | None, str | None]:
    """Returns the first of the lead's families for which the project names a model, and that model."""
    named = {family.casefold(): names for family, names in models.items()}
    for family in lead.families:
        names = named.get(family.casefold(), "")
        model = names if isinstance(names, str) else getattr(names, tier) or names.strong or names.cheap
        if model:
            return family, model
    preferred = next(iter(lead.families), None)
    return preferred, preferred
