"""Writes a test that must fail into the copy that is built, one for each module."""

import re
import secrets

from assay.code_gate.runners.jvm.sources import TestSources

_NAMED_AS_A_TEST = re.compile(r"(?P<module>(?:.*/)?)src/test/java/(?:.*/)?(?:Test\w*|\w*Test(?:s|Case)?)\.java")
_PACKAGE = re.compile(r"(?ms)\A.*?^package [\w.]+;")  # with the licence above it, which a build may demand
# For each framework: its package, and its class of assertions.
_FRAMEWORKS = {
    "org.junit.jupiter.api": "org.junit.jupiter.api.Assertions",
    "org.junit": "org.junit.Assert",
    "org.testng.annotations": "org.testng.Assert",
}
_TEST = """{head}

public class {name} {{
    @{framework}.Test
    public void comparesTwoNumbers() {{
        {assertions}.assertEquals(1, 2);
    }}
}}
"""


class Canaries:
    NEVER_RAN = "the build left out the test that Assay added"

    def __init__(self, sources: TestSources) -> None:
        self._sources = sources
        self._modules: set[str] = set()
        self.token = f"X{secrets.token_hex(6)}"

    def write(self) -> None:
        """Each takes its package, framework and kind of name from a real test, so that the same filters admit it."""
        for path in self._sources.files:
            named = _NAMED_AS_A_TEST.fullmatch(path)
            file = self._sources.root / path
            if named is None or named["module"] in self._modules or file.is_symlink():
                continue
            code = file.read_text("utf-8", "surrogateescape")
            used = (name for name in _FRAMEWORKS if re.search(rf"{re.escape(name)}\.(?:Test\b|\*)", code))
            if framework := next(used, ""):
                name = re.sub(r"(?=Test(?:s|Case)?$)|$", self.token, file.stem, count=1)
                head = package[0] if (package := _PACKAGE.match(code)) else ""
                test = _TEST.format(head=head, name=name, framework=framework, assertions=_FRAMEWORKS[framework])
                file.with_stem(name).write_text(test, "utf-8", "surrogateescape")
                self._modules.add(named["module"])

    def why_none_ran(self) -> str:
        return self.NEVER_RAN if self._modules else "Assay adds a test only beside JUnit or TestNG tests in Java"
