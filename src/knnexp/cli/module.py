"""The workflow as a `module` in a user's own Snakefile.

The user's workflow stays in charge. Its config files, handlers, default target and shell are its
own, and knnexp looks after only its own jobs and its own results folder.
"""

import sys
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import yaml
from snakemake.utils import update_config

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import LECTURE_CONFIGS
from knnexp.cli.snakemake_internals import Internals
from knnexp.cli.supervisor import Supervisor, as_message, wants_lectures

# Snakemake reads our Snakefile again for each `use rule` statement, and all share one supervisor.
# They are keyed by the workflow's id and the results folder.
_SUPERVISORS: WeakValueDictionary[tuple[int, Path], Supervisor] = WeakValueDictionary()
_MOVE_RESULTS = 'Give the module a folder of its own with `pathvars: results="FOLDER"`.'


def is_module(workflow: Any) -> bool:
    return Internals(workflow).module is not None


def _whole_config(given: Any) -> dict[str, Any]:
    """A copy of the module's config, on top of the lectures' if it asks for them."""
    if not (given and isinstance(given, dict)):
        raise KnnexpError("Give it its studies, as in `config: config['knn']`.")
    config: dict[str, Any] = {}
    for file in LECTURE_CONFIGS if wants_lectures(given, default=False) else ():
        update_config(config, yaml.safe_load(file.read_bytes()))
    update_config(config, deepcopy(given))
    return config


def _add_to_handlers(supervisor: Supervisor) -> None:
    """Do our part of `onstart`, `onsuccess` and `onerror`, and then the user's."""

    def onstart(log: list[str]) -> None:
        supervisor.start()
        users_onstart(log)

    def onsuccess(log: list[str]) -> None:
        try:
            supervisor.finish()
        except SystemExit:  # The results have failed a last check, so the run has failed.
            supervisor.internals.call_onerror(log)
            raise
        users_onsuccess(log)

    def onerror(log: list[str]) -> None:
        supervisor.fail(log)
        users_onerror(log)

    users_onstart = supervisor.internals.replace_handler("onstart", onstart)
    users_onsuccess = supervisor.internals.replace_handler("onsuccess", onsuccess)
    users_onerror = supervisor.internals.replace_handler("onerror", onerror)


def _join_workflow(supervisor: Supervisor) -> None:
    _add_to_handlers(supervisor)
    supervisor.internals.yield_default_target(
        lambda names: isinstance(names.get("supervisor"), Supervisor)
    )


def supervise_module(workflow: Any, home: str, config: Any, rules: Any, logger: Any) -> Supervisor:
    """The supervisor of the module that is being read. Its arguments are a `Supervisor`'s."""
    internals = Internals(workflow)
    if str(workflow.basedir) == home:  # The user's Snakefile is beside ours, and needs the folder.
        sys.path.insert(0, home)
    with as_message(f"Module {internals.module!r}: "):
        if internals.has_prefix:
            raise KnnexpError(f"`prefix` and `replace_prefix` are not supported. {_MOVE_RESULTS}")
        results = internals.results_folder()
        key = id(workflow), Path(results).resolve()
        if (supervisor := _SUPERVISORS.get(key)) is None:
            supervisor = Supervisor(workflow, home, _whole_config(config), rules, logger)
            _SUPERVISORS[key] = supervisor
            internals.after_all_is_read(partial(_join_workflow, supervisor))
        elif supervisor.rules is not rules:
            raise KnnexpError(
                f"The module {supervisor.module!r} writes to {results} already. {_MOVE_RESULTS}"
            )
    return supervisor
