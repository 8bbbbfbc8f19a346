"""Everything that a program may rely on, a line each."""

import enum
import inspect

import click
import msgspec.inspect

import assay
from assay.cli import assay as top
from assay.core.outcome import Outcome
from assay.mcp_server.tools import Tools
from assay.report.json_schemas import RECORDS


def _commands(name, command):
    yield name, command
    if isinstance(command, click.Group):
        for inner in command.list_commands(context := click.Context(command)):
            yield from _commands(f"{name} {inner}", command.get_command(context, inner))


COMMANDS = dict(_commands("assay", top))


def command_line():
    for name, command in COMMANDS.items():
        yield f"command {name}"
        for at, one in enumerate(one for one in command.params if isinstance(one, click.Argument)):
            yield f"command {name} argument {at}{' required' * one.required}{' many' * (one.nargs < 0)}"
        for one in (one for one in command.params if isinstance(one, click.Option)):
            kind = f"{' value' * (not one.is_flag)}{' required' * one.required}{' many' * one.multiple}"
            yield from (f"command {name} {flag}{kind}" for flag in (*one.opts, *one.secondary_opts))
        for one in command.params:
            yield from (f"command {name} {one.opts[0]} = {choice}" for choice in getattr(one.type, "choices", ()))
    yield from (f"exit {outcome} {outcome.exit_code}" for outcome in Outcome)


def _parameters(prefix, function):
    yield prefix
    for at, one in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if one.kind is one.KEYWORD_ONLY else at
        yield f"{prefix} {place} {one.name} {'required' if one.default is one.empty else f'= {one.default!r}'}"


def _fields(prefix, kind):
    if isinstance(kind, msgspec.inspect.StructType):
        for field in kind.fields:
            yield (path := f"{prefix}.{field.encode_name}")
            yield from _fields(path, field.type)
    elif isinstance(kind, msgspec.inspect.EnumType):
        yield from (f"{prefix} = {one.value}" for one in kind.cls)
    elif isinstance(kind, msgspec.inspect.LiteralType):
        yield from (f"{prefix} = {one}" for one in kind.values)
    inner = (getattr(kind, name, None) for name in ("item_type", "value_type"))
    for one in (*getattr(kind, "types", ()), *filter(None, inner)):
        yield from _fields(prefix, one)


def python():
    for name in assay.__all__:
        thing = getattr(assay, name)
        if inspect.isfunction(thing):
            yield from (line.partition(" = <")[0] for line in _parameters(f"python {name}", thing))
        elif issubclass(thing, enum.Enum):
            yield from (f"python {name}.{one.name}" for one in thing)
        else:
            members = set(dir(thing(""))) - set(dir(Exception)) if issubclass(thing, Exception) else dir(thing)
            yield from (f"python {name}.{one}" for one in members if not one.startswith("_"))


def documents():
    for name, (record, _) in RECORDS.items():
        yield from _fields(f"document {name}", msgspec.inspect.type_info(record))


def server():
    from assay.server.app import ROUTES

    for route in ROUTES:
        yield from (f"route {method} {route.path}" for method in (route.methods or ()) if method != "HEAD")
    for name, tool in vars(Tools).items():
        if not name.startswith("_"):
            yield from (line for line in _parameters(f"tool {name}", tool) if " self " not in line)


def printed(name, value, depth=2):
    """The keys of a command's JSON."""
    for one in value if isinstance(value, list) else [value]:
        for key, inner in one.items() if isinstance(one, dict) and depth else ():
            yield f"json {name}.{key}"
            yield from printed(f"{name}.{key}", inner, depth - 1)
