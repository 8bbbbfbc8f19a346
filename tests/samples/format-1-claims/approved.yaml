conflict: May version 2 be released?
triggers: [production_release]
claims:
  - {id: a, owner_agent: argus, type: security, statement: It is safe enough., requested_action: proceed, evidence: [{call: cache.isolation}, {call: repo.security_scan}]}
  - {id: b, owner_agent: mason, type: delivery, statement: It is tidy., requested_action: proceed, evidence: [{call: repo.lint}, {call: schema.validate, input: {schema: deploy.schema.json, file: deploy.json}}]}
  - {id: c, owner_agent: vitruvius, type: domain_semantics, statement: The stair complies., requested_action: proceed, evidence: [{clause: XF-6.1}, {call: knowledge.lookup, input: {id: XF-6.1}}]}
