"""Where tests are in each language. A new one is a module with `Language`'s functions, and a row in `LANGUAGES`."""

import re
from collections.abc import Iterator
from typing import Protocol

from assay.project.test_syntax.languages import go, java, javascript, python, ruby, rust
from assay.project.test_syntax.source import Declared, Source


class Language(Protocol):
    TEST_FILE: re.Pattern[str]  # for a path
    SIGN: re.Pattern[bytes]  # that its contents must have too

    def tests(self, source: Source) -> Iterator[Declared]: ...


LANGUAGES: dict[str, Language] = {
    ".py": python,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), javascript),
    ".go": go,
    ".java": java,
    ".rb": ruby,
    ".rs": rust,
}
