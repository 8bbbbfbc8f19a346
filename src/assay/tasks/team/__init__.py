"""A checkout's side of the team's server: it sends its ledger there, and fetches what people have answered."""
