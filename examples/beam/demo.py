"""Three agents disagree about a beam. Evidence settles it, and a person has the last word.

Pass case-pynite.yaml to use Assay's own solver.
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ASSAY = (sys.executable, "-m", "assay")


def assay(project, *arguments):
    print(f"\n$ assay {shlex.join(getattr(argument, 'name', argument) for argument in arguments)}", flush=True)
    return subprocess.run((*ASSAY, *arguments), cwd=project, check=False).returncode


def enrol_a_signer(project):
    """Returns the options that sign an answer. Without ssh-keygen there are none, and the answer is unsigned."""
    if not shutil.which("ssh-keygen"):
        return ()
    key = project.with_name("key")
    subprocess.run(("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key), check=True)
    (project / "signers").write_text(f"engineer@example.com {key.with_suffix('.pub').read_text()}")
    with (project / "assay.toml").open("a") as config:
        config.write('\n[people]\nallowed_signers = "signers"\n')
    return "--key", key


def main(case="case.yaml"):
    with tempfile.TemporaryDirectory() as folder:
        project = Path(shutil.copytree(HERE / "project", Path(folder, "project")))
        signing = enrol_a_signer(project)
        print("\nA delivery agent, a structural agent and a building-code agent disagree about a beam.")
        codes = [assay(project, "arbitrate", HERE / case)]
        (entry,) = json.loads(subprocess.check_output((*ASSAY, "log", "--kind", "decision", "--json"), cwd=project))
        codes.append(assay(project, "approve", entry["id"], "--reason", "I checked the calculation", *signing))
        codes.append(assay(project, "case", "advance", entry["id"], "planned"))
    if codes != [3, 0, 0]:
        return f"\nExpected an escalation, an approval and a plan, but the exit codes were {codes}."
    print("\nThe superseded clause was set aside, the solver ran, and only a person could let the work go on.")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
