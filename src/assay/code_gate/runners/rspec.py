"""Runs RSpec. The injected file reports the results, so the project needs no formatter."""

import re
import shlex
import shutil
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.events import injection, run_injected
from assay.code_gate.runners.plain_command import without_leaving
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import WHOLE_SUITE, Job, Run, Suite
from assay.guard.boundary import Role
from assay.project.tree import Tree

_STARTS = re.compile(r"(?<![\w.-])rspec(?![\w./-])")
_LOAD_ERROR = re.compile(r"(?s)(?:An error occurred while loading|While loading) .*?(?=\n# |\Z)")


def detect(tree: Tree, project: Path) -> Command | None:
    specs = [path for path in tree.files if path.endswith("_spec.rb")]
    if not specs or not (".rspec" in tree.files or any(path.startswith("spec/") for path in specs)):
        return None
    lists = (
        path for path in tree.files if path in ("Gemfile", "Gemfile.lock") or re.fullmatch(r"[^/]+\.gemspec", path)
    )
    gems = b"\n".join((tree.root / path).read_bytes() for path in lists if (tree.root / path).is_file())
    if b"minitest" in gems and b"rspec" not in gems and ".rspec" not in tree.files:
        return None  # Minitest has specs too
    is_bundled = "Gemfile" in tree.files and b"rspec" in gems and shutil.which("bundle")
    return ("bundle", "exec", "rspec") if is_bundled else ("rspec",)


def run(suite: Suite, job: Job) -> Run:
    with injection("rspec") as injected, without_leaving(job.location.root / "Gemfile.lock"):
        # The caller's own SPEC_OPTS could filter the examples. `[tests] env` sets it from the trusted side.
        options = f"{suite.env.get('SPEC_OPTS', '')} --require {shlex.quote(str(injected / 'listener.rb'))}"
        result = run_injected(suite, job, suite.command, {"SPEC_OPTS": options}, injected)
    if result.broken.get(WHOLE_SUITE) == "":  # what .rspec requires is loaded before the listener is
        error = _LOAD_ERROR.search(result.output)
        result.broken[WHOLE_SUITE] = error[0].replace(f"{job.location.root}/", "") if error else result.output_tail()
    return result


RUNNER = Runner(
    title="RSpec",
    run=run,
    detect=detect,
    recognises=lambda line, folder: _STARTS.search(line) is not None,
    yields_to_report=True,
    injects=True,
    names_files=True,
    suffixes=(".rb",),
    build_files=("Gemfile", "Gemfile.lock", ".gemspec"),
    settings_files=lambda tree: {".rspec-local": Role.STEERING},
)
