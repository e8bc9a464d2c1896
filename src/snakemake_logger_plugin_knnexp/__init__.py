"""A Snakemake logger that shows progress, notes, errors and the summary. The rest stays in the log.

profiles/default turns it on. Snakemake finds it by this package's name, and imports it at every
start, for any workflow. So all else is imported only once it is in use.
"""

import logging
import re
import sys
from collections.abc import Iterable
from functools import cached_property

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
lazy from rich import progress
lazy from rich.console import Console

lazy from knnexp.basics.errors import KnnexpError
lazy from knnexp.basics.text import counted
lazy from knnexp.cli.main import spare_odd_characters
lazy from knnexp.cli.overrides import check_overrides

# With one of these flags the user has asked for Snakemake's own words.
DETAILED = ("dryrun", "verbose", "printshellcmds", "debug_dag", "show_failed_logs")
# Snakemake gives these messages no event of their own.
WORTH_SHOWING = ("Nothing to be done", "Creating conda environment", "Pulling ")
NOT_WORTH_SHOWING = re.compile(r"Config file .* by additional config|Assuming unrestricted shared")
LOG_FILE = "Complete log"
# Without a terminal, a line is printed after each of this many equal parts of the jobs.
PLAIN_STEPS = 4


def _without_snakemakes_frames(message: str) -> str:
    """It reports some bad flags with a traceback. One that passes through other code is a bug's."""
    files = re.findall(r'^  File "(.*)", line', message, re.MULTILINE)
    if not (files and all(re.search(r"[/\\]snakemake\w*[/\\]", file) for file in files)):
        return message
    return "Error: " + re.split(r"^\w+(?:Error|Exception): ", message, flags=re.MULTILINE)[-1]


class Screen:
    """What a run shows: a bar on a terminal, and otherwise a few plain lines."""

    def __init__(self) -> None:
        self.is_bar_shown = False
        self.steps_shown = 0

    @cached_property
    def _bar(self) -> progress.Progress:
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


class LogHandler(LogHandlerBase):
    writes_to_file = needs_rulegraph = has_filter = has_formatter = False

    def __post_init__(self) -> None:
        # No other code of ours runs before Snakemake reads --config.
        try:
            check_overrides(sys.argv[1:])
        except KnnexpError as error:
            sys.exit(f"Error: {error}")
        self.has_started = self.has_jobs = self.has_failed_job = False
        # Once jobs run, errors wait: the workflow may yet explain them better, or recover.
        self.errors: list[str] = []
        self.summary = ""
        self.screen = Screen()

    @property
    def writes_to_stream(self) -> bool:
        """If it does not, Snakemake adds its own handler."""
        return not any(getattr(self.common_settings, flag) for flag in DETAILED)

    def emit(self, record: logging.LogRecord) -> None:
        if not self.writes_to_stream:
            return
        fields, message = vars(record), record.getMessage()
        event, is_error = fields.get("event"), record.levelno >= logging.ERROR
        if event == LogEvent.WORKFLOW_STARTED:
            self.has_started = True
        elif event == LogEvent.RUN_INFO:
            self.has_jobs = True
            self.screen.start(fields["stats"]["total"])
        elif event == LogEvent.PROGRESS:
            self.screen.advance(fields["done"], fields["total"])
        elif fields.get("is_closing") and not is_error:
            self.errors, self.summary = [], message
        elif fields.get("is_closing") and self.has_failed_job:
            self.errors = [message]
        elif self.has_jobs and is_error:
            self.has_failed_job |= event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR)
            self.errors.append(self.format(record))
        elif message.startswith(LOG_FILE) and self.summary:
            self.summary = f"{message}\n{self.summary}"
        elif self._is_shown(record):
            self.screen.say(_without_snakemakes_frames(self.format(record)).rstrip())

    def _is_shown(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if not self.has_started:  # Such as --dag or --list, which run nothing.
            return not NOT_WORTH_SHOWING.match(message)
        is_warning = record.levelno >= logging.WARNING and not self.has_jobs
        return is_warning or hasattr(record, "is_note") or message.startswith(WORTH_SHOWING)

    def close(self) -> None:
        if getattr(self, "has_started", False):
            self.has_started = False  # Python closes every handler again as it exits.
            self.screen.end(self.errors, self.summary)
        super().close()
