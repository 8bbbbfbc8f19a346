"""What the server and a tool process send each other over their private pipes.

The server sends the `Team`, and then `ToolCall`s. The child answers each with its number and a `ToolReply`.
"""

import pickle
import struct
from typing import Any

from msgspec import Struct

_LENGTH = struct.Struct("!Q")


class ToolCall(Struct, frozen=True):
    number: int
    project: str
    agent: str
    tool: str
    arguments: dict[str, object]


def encode(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


class MessageReader:
    def __init__(self) -> None:
        self._unread = bytearray()

    def feed(self, data: bytes) -> list[Any]:
        """Returns the messages that these bytes complete."""
        self._unread += data
        messages = []
        while len(self._unread) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._unread)[0]
            if len(self._unread) < end:
                break
            messages.append(pickle.loads(self._unread[_LENGTH.size : end]))
            del self._unread[:end]
        return messages
