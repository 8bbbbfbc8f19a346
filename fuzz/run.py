"""Fuzzes the parsers, one after another: run.py [--seconds N] [TARGET…]. With --replay, tries what was found again."""

import argparse
import importlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris
from faults import Watch

HERE = Path(__file__).resolve().parent
# A module of targets/, and the code whose coverage guides it.
TARGETS = {
    "shell": ("assay.guard",),
    "patch": ("assay.guard.shell.patches", "assay.data_gate", "assay.project.documents"),
    "report": ("assay.code_gate.runners", "assay.claim_gate"),
    "specification": ("assay.alignment", "assay.project.documents", "assay.project.conform"),
    "expression": ("assay.data_gate.profiles.expressions", "assay.claim_gate.capabilities.contract", "jmespath"),
}
MAX_MEMORY = 1 << 30
MAX_INPUT = 2048


def fuzz(name: str, scratch: Path, seconds: int, replay: bool) -> None:
    atheris.instrument_imports(include=TARGETS[name]).__enter__()  # never left, since Assay imports lazily
    target = importlib.import_module(f"targets.{name}")
    os.chdir(scratch)
    watch = Watch(target.prepare(scratch), HERE / "found" / name)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    if replay:
        return watch.replay()
    corpus = HERE / "corpus" / name
    seeds = scratch / "seeds"
    words = scratch / "words"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds.mkdir()
    for number, seed in enumerate(target.seeds()):
        (seeds / str(number)).write_bytes(seed.encode(errors="replace"))
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
    words.write_text("".join(f'"{word}"\n' for word in escaped))
    options = {"max_total_time": seconds, "max_len": MAX_INPUT, "dict": words, "artifact_prefix": f"{watch.folder}/"}
    options |= {"timeout": 120, "report_slow_units": 120, "verbosity": 0, "print_final_stats": 1}
    atheris.Setup([name, *(f"-{key}={value}" for key, value in options.items()), str(corpus), str(seeds)], watch.take)
    return atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"{min(unknown)} is no target; choose from {', '.join(TARGETS)}")
    if given.inside:
        fuzz(given.targets[0], given.inside, given.seconds, given.replay)
        return 0
    failed = False
    for name in given.targets or TARGETS:
        # libFuzzer ends its process, so each target has its own.
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, HERE / "run.py", name, f"--inside={scratch}", f"--seconds={given.seconds}"]
            env = {"PATH": os.environ["PATH"], "HOME": scratch, "LANG": "C.UTF-8"}
            code = subprocess.run([*command, "--replay"] if given.replay else command, env=env).returncode
        faults = len(list((HERE / "found" / name).glob("*")))
        ending = f", and it exited with {code}" if code else ""
        print(f"{name}: {faults} faults in fuzz/found/{name}{ending}", flush=True)
        failed |= bool(code or faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
