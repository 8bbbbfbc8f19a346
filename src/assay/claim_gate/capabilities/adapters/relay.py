"""Limits what a stdio server sends to the MCP SDK, which would otherwise read without limit."""

import subprocess
import sys

MAX_MESSAGE = 32 << 20
MAX_NOISE = 1 << 20


def _main(command: list[str]) -> str | int:
    try:
        server = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as error:
        return f"{command[0]} could not be started: {error.strerror}"
    noise = 0
    while server.stdout and (line := server.stdout.readline(MAX_MESSAGE)):
        is_message = line.lstrip().startswith(b"{") and len(line) < MAX_MESSAGE
        noise += 0 if is_message else len(line)
        if noise > MAX_NOISE:
            server.kill()
            return "it printed too much that is no MCP message, and was stopped"
        if is_message:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    return server.wait()


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
