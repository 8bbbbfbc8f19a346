# This is the same dispute with Assay's own solver, which needs the `structural` extra.
conflict: May beam B-12 lose its middle support?
context: {region: CN, discipline: structural}
claims:
  - id: schedule
    owner_agent: mason
    type: structural
    statement: It is surely fine, and saves two weeks.
    evidence_level: L1
    requested_action: proceed
  - id: deflection
    owner_agent: euclid
    type: structural
    statement: Over the whole 6 m it stays within span/250.
    evidence:
      - call: solver.beam
        input: {span: 6 m, E: 210 GPa, I: 8356 cm^4, supports: simple, loads: [{uniform: 12 kN/m}], limit: L/250}
    assumptions: [The load stays at 12 kN/m.]
    requested_action: proceed
  - id: old-code
    owner_agent: vitruvius
    type: domain_semantics
    statement: The code demands a support beyond 5 m.
    evidence: [{clause: EFC-2010-4.2}]
    requested_action: stop
  - id: new-code
    owner_agent: euclid
    type: domain_semantics
    statement: The current code asks only for the deflection limit.
    evidence: [{clause: EFC-2024-4.2}]
    requested_action: proceed
