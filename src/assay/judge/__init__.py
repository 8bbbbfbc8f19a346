"""The judge stands between the gates and the arbiter. It turns receipts and answers into evidence, and records."""
