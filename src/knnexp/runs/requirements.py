"""What the config's figures and tables must meet, checked before any job starts."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

from knnexp.basics.errors import KnnexpError
from knnexp.displays.arranging import for_figure, for_table
from knnexp.displays.choice import Choice
from knnexp.displays.requests import Selection
from knnexp.displays.sources import Source, of_study
from knnexp.figures.catalog import CATALOG
from knnexp.grid.fields import unknown
from knnexp.grid.synthetic import SyntheticStudy
from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.runs.config import Config


def _require_free(kind: str, names: Iterable[str], config: Config, lectures: Iterable[str]) -> None:
    owners = {name.casefold(): "the lectures use" for name in lectures if config.lectures}
    owners |= {name.casefold(): f"the study {name!r} writes a file of" for name in config.studies}
    for name in names:
        if owner := owners.get(name.casefold()):
            raise KnnexpError(f"{kind} {name!r}: {owner} this name. Choose another.")


def _require_known(names: Iterable[str], config: Config) -> None:
    known = [*config.studies, *(CATALOG if config.lectures else ())]
    for name in names:
        if name not in known:
            raise KnnexpError(
                f"Figure {name!r}: a new figure needs the keys 'from' and 'x'. As one to retitle, "
                f"it is an {unknown('figure', name, known)}"
            )


def _require_theory(choice: Choice) -> None:
    """Any quantity may be asked for as exact, but a table has only those that theory knows."""
    for name in (name for name in choice.quantities if name.endswith("_exact")):
        studies = (source.study for source in choice.sources)
        variants = (v for s in studies if isinstance(s, SyntheticStudy) for _, v in s.variants())
        known = (variant.exact(cell) for variant in variants for cell in variant.cells())
        if not any(name in theory or name.removesuffix("_exact") in theory for theory in known):
            raise KnnexpError(f"theory knows no {name} here.")


def require_displays_possible(config: Config) -> None:
    """Each is tried out on the cells that its studies are going to have."""
    new = config.new_figures()
    _require_free("Figure", new, config, CATALOG)
    _require_free("Table", config.tables, config, (*THEORY_TABLES, "claims"))
    _require_known(
        (name for name, keys in config.figures.items() if keys and name not in new), config
    )

    @cache
    def source(name: str) -> Source:
        if name not in config.studies:
            raise KnnexpError(f"key 'from': {unknown('study', name, config.studies)}")
        return of_study(name, config.studies[name])

    def try_out(
        kind: str, requests: Mapping[str, Selection], choose: Callable[..., Choice]
    ) -> None:
        for name, request in requests.items():
            try:
                _require_theory(choose(request, list(map(source, request.studies))))
            except KnnexpError as error:
                joint = "," if str(error).startswith("key ") else ":"
                raise KnnexpError(f"{kind} {name!r}{joint} {error}") from None

    try_out("Figure", new, for_figure)
    try_out("Table", config.tables, for_table)
