"""What counts as a fault: an exception, a hang, too much memory, or time that grows faster than the input."""

import gc
import random
import signal
import time
import traceback
from collections.abc import Callable
from pathlib import Path

MAX_SECONDS = 3  # of processor time, so that a busy machine finds the same
SHORT = 5_000
LONG = 20_000


class Slow(BaseException):
    """Not an `Exception`, which a parser might catch."""


class Watch:
    """Keeps the shortest input for each place that fails, and goes on."""

    def __init__(self, parse: Callable[[bytes], object], folder: Path) -> None:
        self.folder = folder
        self._parse = parse
        self._budget = 0.0
        folder.mkdir(parents=True, exist_ok=True)
        signal.signal(signal.SIGPROF, _interrupt)

    def take(self, data: bytes) -> None:
        self._budget += self._timed(data) or 0
        if data and self._budget > 0:  # stretching gets half of the time
            start = time.process_time()
            self._stretch(data)
            self._budget -= time.process_time() - start

    def replay(self) -> None:
        """An input that no longer fails is dropped."""
        for file in sorted(self.folder.iterdir()):
            data = file.read_bytes()
            file.unlink()
            if file.name.startswith("Superlinear"):
                self._blame(data, 0.1)
            else:
                self._timed(data)

    def _stretch(self, data: bytes) -> None:
        """Short inputs hide quadratic time, so a few of their bytes are repeated."""
        start = random.randrange(len(data))
        piece = data[start : start + random.choice((1, 1, 2, 3, 4, 6, 10, 30))]
        short, long = (data[:start] + piece * (size // len(piece)) + data[start:] for size in (SHORT, LONG))
        if (first := self._timed(short)) and first > 0.01 and (second := self._timed(long)) and second > 10 * first:
            self._blame(long, max(0.1, second / 2))

    def _blame(self, data: bytes, seconds: float) -> None:
        """Halfway through, the parser is most likely in its slow part."""
        self._timed(data, seconds, "Superlinear")

    def _timed(self, data: bytes, seconds: float = MAX_SECONDS, slow: str = "Slow") -> float | None:
        start = time.thread_time()
        gc.disable()  # a collection would pass for a slow input
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, seconds)
                self._parse(data)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Slow) as error:
            self._keep(slow if isinstance(error, Slow) else type(error).__name__, error, data)
            return None
        else:
            return time.thread_time() - start
        finally:
            gc.enable()

    def _keep(self, kind: str, error: BaseException, data: bytes) -> None:
        frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        code = ([frame for frame in frames if "/src/assay/" in frame.co_filename] or frames)[-1]
        file = self.folder / f"{kind}-{Path(code.co_filename).stem}-{code.co_name.strip('<>')}"
        if not file.exists():
            print(
                f"FAULT {file.name}: {data[:200]!r}\n{''.join(traceback.format_exception(error, limit=-4))[-1500:]}",
                flush=True,
            )
        if not file.exists() or len(data) < file.stat().st_size:
            file.write_bytes(data)


def _interrupt(*_: object) -> None:
    raise Slow
