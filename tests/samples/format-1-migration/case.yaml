conflict: May the new table be added?
triggers: [production_data_migration]
claims:
  - {id: a, owner_agent: atlas, type: architecture, statement: The plan allows it., requested_action: proceed, evidence: [{file: plan.md, quote: Tables may be added}]}
