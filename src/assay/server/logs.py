"""The server's log, which goes to stderr with its secrets hidden."""

import logging

from assay.project.redaction import hide_secrets


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return hide_secrets(super().format(record))


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, force=True)
    logging.root.handlers[0].setFormatter(_RedactingFormatter("%(asctime)s %(message)s"))
