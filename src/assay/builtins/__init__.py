"""The capabilities that come with Assay. `capabilities.toml` declares them."""
