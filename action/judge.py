"""The action's step runs `assay check`, reads the reviews, reports, and exits by the decision."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.project import git
from assay.report.markdown_escape import block, code, inline
from assay.report.phrasing import MEANINGS
from assay.report.terminal import inert
from comment import keep_comment
from github_api import GitHub, GitHubError
from history import base_for, fetch_files, fetch_with, trust_workspace
from isolation import WITHHELD, basic_credentials, end_leftovers, take_token, untrusted_code
from reviews import SIGNERS_ONLY, Subject, find_approval, subject_of

_FILES = {"sarif": "assay.sarif", "markdown": "assay.md", "html": "assay.html"}
_ACCEPT = str(Path(__file__).with_name("accept.py"))
_MAX_NOTES = 10
_MAX_ERROR_LENGTH = 4000
_UNCHANGED = "## Assay: there is no change to judge"


def main() -> int:
    token = take_token()
    outputs: dict[str, str] = {}
    with _commands_off():
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        folder = Path(_input("directory") or ".")
        github = _connect(token) if token else None  # made now, so that it reads its certificates before the tests run
        comments = False
        try:
            comments = _is_on("comment") and os.environ["GITHUB_EVENT_NAME"] != "pull_request_target"
            if not folder.is_dir():
                raise AssayError(f"{folder} is not a folder", "correct the input 'directory'")
            trust_workspace(folder)
            if token:
                fetch_with(folder, basic_credentials(token))
            summary, exit_code = _judge(folder, event, github, outputs)
        except AssayError as error:
            message = f"{error.message}\n{error.remedy}".strip()
            exit_code = error.exit_code
            summary = f"## ⚠️ Assay: nothing was decided\n\n{block(message[-_MAX_ERROR_LENGTH:])}"
            outputs["decision"] = "error"
            print(inert(message))
        if github and comments and (request := event.get("pull_request")):
            _comment(github, request, folder, summary, is_news=outputs["decision"] != "unchanged")
    _append("GITHUB_STEP_SUMMARY", summary)
    outputs["exit-code"] = str(exit_code)
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={value}" for name, value in outputs.items()))
    if exit_code:  # in fixed words only
        outcome = None if outputs["decision"] == "error" else Outcome(outputs["decision"])
        verdict = f"{outcome.upper()}, {MEANINGS[outcome]}" if outcome else "Nothing was decided"
        print(f"::error title=Assay::{verdict}. The job's summary says why.")
    return exit_code


def _connect(token: str) -> GitHub | None:
    try:
        return GitHub(token)
    except (KeyError, OSError, ImportError, ValueError) as error:  # no address, or bad certificates or proxy settings
        print(f"Assay reads no reviews and leaves no comment: it cannot set up a connection ({type(error).__name__})")
        return None


def _judge(folder: Path, event: dict[str, Any], github: GitHub | None, outputs: dict[str, str]) -> tuple[str, int]:
    outputs["decision"] = "unchanged"
    if not (base := base_for(folder, os.environ["GITHUB_EVENT_NAME"], event, _input("base"))):
        return _UNCHANGED, 0
    outputs["base"] = base
    options = [f"--{name}" for name in ("affected", "strength") if _is_on(name)]
    if timeout := _input("timeout"):
        options.append(f"--timeout={timeout}")
    # Outside the workspace, where they would be part of the change for the next project's check.
    reports = Path(tempfile.mkdtemp(prefix="assay-", dir=os.environ["RUNNER_TEMP"]))
    description = (event.get("pull_request") or {}).get("body")
    # In a repository of several projects, it does not speak of one that the pull request leaves alone.
    if description and (folder == Path() or git.changed_since(folder, base)):
        (reports / "description.md").write_bytes(description.encode(errors="replace"))
        options.append(f"--message={reports / 'description.md'}")
    subject = subject_of(github, folder, os.environ["GITHUB_EVENT_NAME"], event, base) if github else None
    fetch_files(folder, base)
    with untrusted_code(folder):
        printed, exit_code = _assay(folder, "check", "--base", base, "--if-changed", "--json", *options)
        if not printed:
            return _UNCHANGED, 0
        decision = msgspec.json.decode(printed, type=Decision)
        notes: tuple[str, ...] = ()
        if github and subject and decision.decision is Outcome.ESCALATE:
            accepted, notes = _with_reviews(github, subject, folder, decision)
            if accepted:
                printed = accepted
                decision = msgspec.json.decode(accepted, type=Decision)
                exit_code = decision.decision.exit_code
        texts = {form: _assay(folder, "show", decision.id, "--format", form)[0] for form in _FILES}
        print(_assay(folder, "show", decision.id)[0].decode(errors="replace"), *map(inert, notes), sep="\n")
    if notes:
        lines = (f"- {inline(note, 300)}\n" for note in notes[:_MAX_NOTES])
        texts["markdown"] += "".join(("\n### Reviews\n\n", *lines)).encode(errors="replace")
    outputs |= {"decision": decision.decision, "id": decision.id}
    for form, name in (_FILES | {"json": "assay.json"}).items():
        (reports / name).write_bytes(texts.get(form, printed))
        outputs[form] = str(reports / name)
    return texts["markdown"].decode(errors="replace"), exit_code


def _with_reviews(github: GitHub, subject: Subject, folder: Path, decision: Decision) -> tuple[bytes, tuple[str, ...]]:
    """Returns the new decision if a review accepts the change, and otherwise the reasons why none does."""
    result = find_approval(github, subject, decision)
    if not result.approver:
        return b"", result.notes
    reason = f"a review of pull request {subject.number} at {subject.tip[:12]}"
    printed, _ = _python(_ACCEPT, str(folder), decision.id, result.approver, reason)
    if msgspec.json.decode(printed, type=Decision).decision is not Outcome.PROCEED:
        return b"", (f"No review counts, because {SIGNERS_ONLY}.",)
    return printed, ()


def _comment(github: GitHub, request: dict[str, Any], folder: Path, summary: str, *, is_news: bool) -> None:
    try:
        tip = request["head"]["sha"]
        project = "" if folder == Path() else f" in {code(folder.as_posix(), 200)}"
        report = f"{summary}\n\n<sub>Commit {code(tip[:12])}{project}</sub>"
        keep_comment(github, request["number"], tip, folder, report, is_news=is_news)
    except Exception as error:  # no failure here may change the verdict; a fork's token can only read
        print(f"Assay left no comment: {error.message if isinstance(error, GitHubError) else type(error).__name__}")


def _assay(folder: Path, *arguments: str) -> tuple[bytes, int]:
    return _python("-m", "assay", "-C", str(folder), *arguments)


def _python(*arguments: str) -> tuple[bytes, int]:
    """Passes progress to the log as it comes. If there is no result, the end of stderr becomes the error."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(WITHHELD)}
    command = [sys.executable, "-I", "-X", "utf8", *arguments]
    error_text = ""
    with tempfile.TemporaryFile() as out:
        with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.PIPE) as run:
            reaper = threading.Thread(target=end_leftovers, args=(run.pid,), daemon=True)
            reaper.start()
            for line in (raw.decode(errors="replace") for raw in run.stderr or ()):
                print(inert(line), end="", flush=True)
                error_text = line if line.startswith("assay:") else error_text[-_MAX_ERROR_LENGTH:] + line
            reaper.join()
        out.seek(0)
        printed = out.read()
    if run.returncode and (not printed or run.returncode not in (1, 3)):
        error = AssayError(error_text.strip() or "Assay was ended")
        error.exit_code = run.returncode if run.returncode > 0 else 4
        raise error
    return printed, run.returncode


@contextlib.contextmanager
def _commands_off() -> Iterator[None]:
    """The runner obeys `::name::` and `##[name]` in a log, and a test's name or output could hold either."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    except Exception as error:  # a traceback may quote the pull request too
        print(inert(f"Assay's action failed: {error!r}"))
        raise SystemExit(4) from None
    finally:
        print(f"\n::{token}::", flush=True)


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _is_on(name: str) -> bool:
    if _input(name).lower() not in ("true", "false", ""):
        raise AssayError(f"the input '{name}' is neither true nor false")
    return _input(name).lower() == "true"


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(f"{text}\n")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(main())
