"""A Snakemake logger that shows a progress bar, notes and errors. The rest stays in its log.

Snakemake finds it by this package's name, and imports it at every start. So it stands alone.
"""

import logging
from functools import cached_property
from typing import TYPE_CHECKING

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

if TYPE_CHECKING:
    from rich.progress import Progress

UP_TO_DATE = "Everything is up to date."


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        # Once jobs run, errors wait: the workflow explains a failed job better than they do.
        self.held: list[str] | None = None
        self.is_explained = False

    @cached_property
    def bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = ("Jobs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        hidden = not console.is_terminal
        return Progress(
            *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
        )

    def emit(self, record: logging.LogRecord) -> None:
        fields, message = vars(record), record.getMessage()
        event = fields.get("event")
        if message.startswith("Traceback"):  # Snakemake reports some bad flags so.
            message = message.strip().splitlines()[-1]
        if event == LogEvent.RUN_INFO:
            self.held, self.task = [], self.bar.add_task("", total=fields["stats"]["total"])
            self.bar.start()
        elif event == LogEvent.PROGRESS:
            self.bar.update(
                self.task, completed=fields["done"], total=fields["total"], refresh=True
            )
        elif event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            self.is_explained = True
        elif record.levelno >= logging.WARNING and self.held is None:
            self.bar.console.print(message)
        elif record.levelno >= logging.ERROR and self.held is not None:
            self.held.append(message)
        # These two have no event of their own.
        elif message.startswith("Nothing to be done"):
            print(UP_TO_DATE)
        elif message.startswith("Complete log"):
            print(message)

    def close(self) -> None:
        if self.held is not None:
            self.bar.stop()
            for message in [] if self.is_explained else self.held:
                self.bar.console.print(message)
            self.held = None
        super().close()
