"""Runs one tool and encodes its answer. It does not import the SDK, which takes a second to load."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.mcp_server.tools import Tools
from assay.project.redaction import hide_secrets, hide_secrets_in_json


class ToolReply(Struct, frozen=True):
    """Both parts have had their secrets hidden."""

    result: bytes = b""  # a JSON object
    error: str = ""


def run_tool(tools: Tools, name: str, arguments: Mapping[str, object]) -> ToolReply:
    try:
        result = msgspec.json.encode(getattr(tools, name)(**arguments))
    except AssayError as error:
        return error_reply(error)
    # A recovery's request goes back as it is, and shares no cell that looks like a secret.
    return ToolReply(result if name == Tools.recover.__name__ else hide_secrets_in_json(result))


def error_reply(error: AssayError) -> ToolReply:
    return ToolReply(error=hide_secrets(f"{error.message} → {error.remedy}" if error.remedy else error.message))
