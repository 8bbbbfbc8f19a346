"""Finds the files that Python code on the command line passes to a function that writes."""

import ast
import os
import shlex
import warnings

from assay.guard.effects import ALTER, ANSWER, MAX_TEXT, MOVE, STEER, UNKNOWN, Effect, known, unknown
from assay.guard.shell.call import ShellCall
from assay.guard.shell.words import matching

Value = str | list[str]

MAX_SOURCE = 1 << 20
_JOIN_PATHS = ("Path", "PurePath", "PosixPath", "str", "fspath", "abspath", "realpath", "normpath", "join", "joinpath")
_KEEP_VALUE = ("resolve", "absolute", "as_posix", "encode", "decode", "read", "sorted", "list")
_SHELL_EQUIVALENTS = {
    **dict.fromkeys(("os.remove", "os.unlink"), ("rm", 1)),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile"), ("cp", 2)),
    **dict.fromkeys(("os.rename", "os.replace", "os.renames", "shutil.move"), ("mv", 2)),
    "shutil.rmtree": ("rm -r", 1),
    "shutil.copytree": ("cp -rT", 2),
    "os.symlink": ("ln -s", 2),
    "os.link": ("ln", 2),
    "os.truncate": ("truncate", 1),
    "os.chdir": ("cd", 1),
}
_PATH_METHODS = {"unlink": "rm", "touch": "touch", "symlink_to": "tee", "hardlink_to": "tee"}
_START_PROGRAMS = ("os.system", "os.popen", "subprocess.")
_OPENS = ("open", "io.open", "codecs.open", "builtins.open")


def read_python(call: ShellCall, source: str, arguments: list[str]) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.replace(UNKNOWN, "\\0") if len(source) <= MAX_SOURCE else "")
        _PythonReader(ShellCall(call.shell.child(), ["python"], unknown), arguments).visit(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # Python will not run it either


class _PythonReader(ast.NodeVisitor):
    """Follows strings, paths and lists of them through the statements in order. A file is its text."""

    def __init__(self, call: ShellCall, arguments: list[str]) -> None:
        self._call = call
        self._shell = call.shell
        self._values: dict[str, Value] = {"sys.argv": arguments}
        self._imported: dict[str, str] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._open: dict[str, tuple[str, bool]] = {}  # by variable: the file, and whether it is appended to

    def visit_Import(self, node: ast.Import) -> None:
        self._imported |= {alias.asname: alias.name for alias in node.names if alias.asname}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._functions[node.name] = node

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._bind(target, node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._bind(node.target, ast.BinOp(node.target, node.op, node.value))

    def visit_withitem(self, node: ast.withitem) -> None:
        self._bind(node.optional_vars, node.context_expr)

    def visit_For(self, node: ast.For) -> None:
        self._each(node.target, node.iter, node.body)

    def visit_Call(self, node: ast.Call) -> None:
        self._value(node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> None:
        first = node.generators[0]
        if not first.ifs:
            self._each(first.target, first.iter, [node.elt])

    visit_GeneratorExp = visit_ListComp  # noqa: N815

    def _bind(self, target: ast.expr | None, source: ast.expr) -> None:
        self._open.pop("", None)
        value = self._value(source)
        for name in (part.id for part in ast.walk(target or ast.Pass()) if isinstance(part, ast.Name)):
            self._values[name] = value if isinstance(target, ast.Name) else UNKNOWN
            if "" in self._open:
                self._open[name] = self._open.pop("")

    def _each(self, target: ast.expr, source: ast.expr, body: list[ast.stmt] | list[ast.expr]) -> None:
        values = self._value(source)
        # A condition in the loop may well spare the frozen ones, so then only the folder that they share is certain.
        has_condition = any(isinstance(part, ast.If) for statement in body for part in ast.walk(statement))
        if isinstance(values, list) and values and has_condition and not isinstance(source, ast.List | ast.Tuple):
            values = [os.path.join(os.path.commonpath(list(map(os.path.dirname, values))), UNKNOWN)]
        for value in values if isinstance(values, list) else [UNKNOWN]:
            self._shell.check_deadline()
            self._bind(target, ast.Constant(value))
            for statement in body:
                self.visit(statement)

    def _name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value)}.{node.attr}"
        if isinstance(node, ast.Call) and self._name(node.func) == "__import__" and node.args:
            return self._text(node.args[0])
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def _text(self, node: ast.expr) -> str:
        value = self._value(node)
        return value if isinstance(value, str) and len(value) <= MAX_TEXT else UNKNOWN

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return list(map(self._text, items))
            case ast.JoinedStr(values=pieces):
                return "".join(
                    self._text(piece.value if isinstance(piece, ast.FormattedValue) else piece) for piece in pieces
                )
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                sides = self._text(left), self._text(right)
                return os.path.join(*sides) if isinstance(operator, ast.Div) else "".join(sides)
            case ast.Attribute(value=path, attr="parent"):
                return os.path.dirname(self._text(path))
            case ast.Subscript(value=whole, slice=ast.Constant(value=int(index))):
                values = self._value(whole)
                return values[index] if isinstance(values, list) and index < len(values) else UNKNOWN
            case ast.Name() | ast.Attribute() if self._name(node) in self._values:
                return self._values[self._name(node)]
            case ast.Call():
                return self._called(node)
        self.visit(node)
        return UNKNOWN

    def _called(self, node: ast.Call) -> Value:
        name = self._name(node.func)
        owner = self._text(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        values = list(map(self._value, node.args))
        named = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        if function := self._functions.pop(name, None):
            self._values |= dict(zip((parameter.arg for parameter in function.args.args), values, strict=False))
            self.generic_visit(ast.Module(function.body, []))
            self._functions[name] = function
            return UNKNOWN
        if name.startswith(_START_PROGRAMS) and values:
            inner = self._shell.child()
            inner.run(["cd", str(named.get("cwd", "."))])
            inner.read(values[0] if isinstance(values[0], str) else shlex.join(values[0]))
            return UNKNOWN
        if name.startswith("fileinput.") and "inplace" in named:
            files = values[0] if values else named.get("files", [])
            for file in [files] if isinstance(files, str) else files:
                self._call.edit(file)
        if values and name in _KEEP_VALUE:
            return values[0]
        texts = [value if isinstance(value, str) else UNKNOWN for value in (*values, *named.values())]
        mode = str(named.get("mode", ""))
        self._act(name, owner, texts)
        if name in _OPENS or (name.endswith(".open") and owner != UNKNOWN):
            path, *rest = (texts or [UNKNOWN]) if name in _OPENS else [owner, *texts]
            return self._opened(path, mode or (rest[0] if len(values) > (name in _OPENS) else ""))
        return self._result(name, owner, texts)

    def _opened(self, path: str, mode: str) -> str:
        text = self._shell.contents(path)()
        if set(mode) & set("wax+"):
            self._shell.write(path)
            self._open[""] = (path, "a" in mode)
        return text

    def _act(self, name: str, owner: str, texts: list[str]) -> None:
        receiver, _, method = name.rpartition(".")
        if name in _SHELL_EQUIVALENTS:
            command, count = _SHELL_EQUIVALENTS[name]
            self._shell.run([*command.split(), "--", *texts[:count]])
        elif method in _PATH_METHODS:
            self._shell.run([_PATH_METHODS[method], "--", owner])
        elif method in ("write_text", "write_bytes") and texts:
            self._shell.write(owner, known(texts[0]))
        elif method == "write" and texts and (opened := self._open.get("" if receiver == "?" else receiver)):
            self._shell.write(opened[0], known(texts[0]), append=opened[1])
        elif method in ("rename", "replace") and len(texts) == 1:
            self._call.touch(MOVE, owner)
            self._shell.write(texts[0] if owner != UNKNOWN else "")
        elif method == "chmod" and texts:
            self._call.touch(ALTER, texts[0] if receiver == "os" else owner)
        elif name == "sqlite3.connect" and texts and texts[0].endswith("ledger.db"):
            self._shell.write(texts[0])
        elif name.startswith("assay.") and method in ("approve", "reject", "unfreeze"):
            self._shell.disk.report(Effect(STEER if method == "unfreeze" else ANSWER, f"assay {method}"))

    def _result(self, name: str, owner: str, texts: list[str]) -> Value:
        method = name.rpartition(".")[2]
        is_method = owner != UNKNOWN
        base = owner if is_method else ""
        if name in ("os.getcwd", "pathlib.Path.cwd") or (method == "Path" and not texts):
            return self._shell.cwd or UNKNOWN
        if method in _JOIN_PATHS and texts and not (method == "join" and is_method):
            return os.path.join(base, *texts)
        if method in ("glob", "iglob", "rglob", "iterdir"):
            pattern = os.path.join(base, "**" if method == "rglob" else "", (texts or ["*"])[0])
            return matching(self._shell, pattern) if is_method or name.startswith("glob.") else UNKNOWN
        if method in ("read_text", "read_bytes"):
            return self._shell.contents(owner)()
        if method == "replace" and len(texts) > 1 and texts[0] and UNKNOWN not in texts[0]:
            old, new = texts[:2]
            return owner.replace(old, new) if owner.count(old) * len(new) <= MAX_TEXT else UNKNOWN
        return owner if method in _KEEP_VALUE else UNKNOWN
