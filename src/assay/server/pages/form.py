"""What a person has typed into the answer form, and the command that says the same."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from assay.core.errors import AssayError
from assay.server.page_request import PageRequest
from assay.tasks.state import Event

Verb = Literal["approve", "reject"]
EXPIRY_DAYS = ("1", "7", "30")  # days
CHOICES = {
    Event.FIX_SPEC: ("Fix the specification", "The tests thaw, to be agreed again."),
    Event.CLARIFY: ("Clarify it", "The tests thaw, to be agreed again with your reason in hand."),
    Event.CONFIRM: ("Confirm the tests", "They are right, and stay frozen."),
    Event.INVESTIGATE: ("Investigate", "The tests are frozen again, with new retries."),
    Event.REDESIGN: ("Redesign", "The tests stay thawed, with new retries."),
    Event.SKIP: ("Skip tests", "They may fail, and every verdict says that you accepted the risk."),
}


class AnswerForm(Struct, frozen=True, kw_only=True):
    reason: str = ""
    conditions: str = ""  # one a line
    days: str = EXPIRY_DAYS[-1]
    choice: str = ""
    tests: tuple[str, ...] = ()
    key: str = "~/.ssh/id_ed25519"

    @property
    def constraints(self) -> list[str]:
        return [line.strip() for line in self.conditions.splitlines() if line.strip()]

    @property
    def expires(self) -> datetime:
        return datetime.now(UTC) + timedelta(days=int(self.days))

    @property
    def skipped(self) -> tuple[str, ...]:
        return self.tests if self.choice == Event.SKIP else ()

    def check(self, verb: Verb, choices: Sequence[str]) -> None:
        """Refuses an incomplete form in the form's own words. The commands' errors would name options."""
        if not self.reason.strip():
            raise AssayError("give a reason", "it goes on record with your answer")
        if verb == "approve" and choices and self.choice not in choices:
            raise AssayError("choose what the agent is to do", "this case takes more than a yes")
        if verb == "approve" and self.choice == Event.SKIP and not self.tests:
            raise AssayError("tick each test that may fail", "or choose another answer")

    def command(self, verb: Verb, decision: str, folder: str, choices: Sequence[str]) -> str:
        """Returns the command line that gives this answer, quoted for a POSIX shell."""
        words = ["assay", "-C", folder, verb, decision]
        if verb == "approve" and choices:
            words += ["--answer", self.choice or "|".join(choices)]
            words += (word for test in self.skipped for word in ("--test", test))
        words += ["--reason", " ".join(self.reason.split())]
        words += (word for condition in self.constraints for word in ("--constraint", condition))
        if self.days != EXPIRY_DAYS[-1]:
            words += ["--expires", f"{self.days}d"]
        home = "~/" if self.key.startswith("~/") else ""  # left for the shell to expand
        return f"{shlex.join(words)} --key {home}{shlex.quote(self.key.removeprefix(home))}"


def read_form(request: PageRequest, choices: Sequence[str], failing: Sequence[str]) -> AnswerForm:
    """Tests are sent by their index in `failing`, because showing a name may alter it."""
    ticked = request.form.getlist("test")
    blank = AnswerForm()
    return AnswerForm(
        reason=request.param("reason").replace("\r\n", "\n"),
        conditions=request.param("conditions"),
        days=request.param("days") if request.param("days") in EXPIRY_DAYS else blank.days,
        choice=request.param("choice") if request.param("choice") in choices else "",
        tests=tuple(name for place, name in enumerate(failing) if str(place) in ticked),
        key=request.param("key").strip() or blank.key,
    )
