"""The traces of one run tell which tests reach which lines."""

from collections import defaultdict

from assay.alignment.strength.mutants import Mutant
from assay.code_gate.suite.run import ResultStatus, Run


class LineCoverage:
    def __init__(self, run: Run) -> None:
        passed = [result for result in run.results if result.status is ResultStatus.PASSED]
        self.file_of = {result.id: result.file for result in passed}
        self._in_file: dict[str, set[str]] = defaultdict(set)
        for result in passed:
            self._in_file[result.file].add(result.id)
        self._in_file[""] = set(self.file_of)
        self._tests: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        # Lines that ran outside any test, as on import, with the test files that may feel them.
        self._shared: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._unseen: set[str] = set()
        self.paths = {path for trace in run.traces for path in trace.lines}
        not_passed = {result.id for result in run.results} - self.file_of.keys()
        for trace in (trace for trace in run.traces if trace.test not in not_passed):
            is_test = trace.test in self.file_of
            table, name = (self._tests, trace.test) if is_test else (self._shared, trace.file)
            for path, numbers in trace.lines.items():
                for number in numbers:
                    table[path][number].add(name)
            if trace.is_partial:
                self._unseen |= {trace.test} if is_test else self._in_file[trace.file]

    def could_kill(self, mutant: Mutant) -> set[str]:
        return self._unseen.union(self._direct(mutant), *(self._in_file[file] for file in self._sharing(mutant)))

    def witnesses(self, mutant: Mutant) -> set[str]:
        """Returns the tests known to reach the mutant. What runs on import is reached by those that use its file."""
        if (direct := self._direct(mutant)) or not self._sharing(mutant):
            return direct
        return set().union(*self._tests[mutant.path].values())

    def _direct(self, mutant: Mutant) -> set[str]:
        return {test for number in mutant.span for test in self._tests[mutant.path].get(number, ())}

    def _sharing(self, mutant: Mutant) -> set[str]:
        return {file for number in mutant.span for file in self._shared[mutant.path].get(number, ())}
