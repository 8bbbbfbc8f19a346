"""A new language is a module with a subclass of `Source`, a row here, and a grammar in `project.syntax`."""

from importlib import import_module

from assay.project.test_syntax.source import Source

# The rows hold names, so that the hook imports only the language that it needs.
LANGUAGES = {
    **dict.fromkeys((".py", ".pyw"), "python.PythonSource"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), "javascript.JavaScriptSource"),
    ".go": "go.GoSource",
    ".java": "java.JavaSource",
    ".rb": "ruby.RubySource",
    ".rs": "rust.RustSource",
}
SUFFIXES = tuple(LANGUAGES)


def language_of(path: str) -> type[Source]:
    """The path must end in one of `SUFFIXES`."""
    module, name = LANGUAGES[path[path.rfind(".") :]].split(".")
    language: type[Source] = getattr(import_module(f"{__name__}.{module}"), name)
    return language


def read_source(path: str, contents: bytes) -> Source:
    return language_of(path)(path, contents)
