"""Check mode keeps the last accepted files here, and judges each turn against them."""
