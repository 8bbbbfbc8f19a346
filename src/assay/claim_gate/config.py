"""The claim gate's tables of assay.toml."""

from msgspec import field

from assay.claim_gate.agents.roster import AgentConfig, ModelConfig
from assay.claim_gate.capabilities.capability import Capability, KnowledgeConfig
from assay.judge.config import SharedConfig


class ClaimConfig(SharedConfig, frozen=True):
    capabilities: dict[str, Capability] = field(default_factory=dict)
    knowledge: KnowledgeConfig = KnowledgeConfig()
    agents: dict[str, AgentConfig] = field(default_factory=dict)
    models: dict[str, ModelConfig] = field(default_factory=dict)
