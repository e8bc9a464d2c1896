"""What a run shows: a bar on a terminal, and otherwise a few plain lines."""

import io
import logging
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from knnexp.basics.text import counted

if TYPE_CHECKING:
    import rich.progress

PLAIN_STEPS = 4


def spare_odd_characters() -> None:
    """For a terminal or a file that lacks η or ±."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def log_in_utf8(logger: logging.Logger) -> None:
    """Snakemake opens its log in the locale's encoding, which on Windows lacks η or ⁹."""
    for handler in logger.handlers:
        if isinstance(handler, logging.FileHandler) and handler.stream:
            handler.stream.reconfigure(encoding="utf-8", errors="backslashreplace")


class Progress:
    def __init__(self) -> None:
        self.is_bar_shown = False
        self.steps_shown = 0

    @cached_property
    def _bar(self) -> "rich.progress.Progress":
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            "Jobs",
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )

    def say(self, text: str) -> None:
        """While the bar is shown, rich keeps it below all that is printed."""
        print(text, file=sys.stderr, flush=True)

    def start(self, jobs: int) -> None:
        self.is_bar_shown = sys.stderr.isatty() and self._bar.console.is_interactive
        if self.is_bar_shown:
            self._task = self._bar.add_task("", total=jobs)
            self._bar.start()
        else:
            self.say(f"Running {counted(jobs, 'job')}.")

    def advance(self, done: int, jobs: int) -> None:
        if self.is_bar_shown:
            self._bar.update(self._task, completed=done, total=jobs, refresh=True)
        elif self.steps_shown < (step := PLAIN_STEPS * done // jobs) < PLAIN_STEPS:
            self.steps_shown = step
            self.say(f"{done:,} of {jobs:,} done.")

    def end(self, errors: Iterable[str], summary: str) -> None:
        if self.is_bar_shown:
            self._bar.stop()
        for error in errors:
            self.say(error)
        if summary:
            spare_odd_characters()
            print(summary, flush=True)
