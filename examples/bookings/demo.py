"""Recovers a travel agent's sheet with local rules alone. No model is called."""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ARGUMENTS = ("recover", "bookings.csv", "--profile", "bookings.toml", "-o", "clean.csv")


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(HERE, Path(folder, "project"))
        print("\nA travel agent sends bookings in English and Chinese, with private notes in column F.")
        print(f"\n$ assay {' '.join(ARGUMENTS)}", flush=True)
        code = subprocess.run((sys.executable, "-m", "assay", *ARGUMENTS), cwd=project, check=False).returncode
        result = (project / "clean.csv").read_text(encoding="utf-8-sig")
    rooms = {row["room_row"]: row["room"] for row in csv.DictReader(result.splitlines())}
    if (code, rooms["5"], rooms["11"], "company card" in result) != (3, "Deluxe Twin", "", False):
        return f"\nExpected the typos to be recovered and the rest to wait, but it exited with {code}:\n{result}"
    print("\nThe list of rooms is complete, so its typos were recovered. Any other guess is only a suggestion.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
