"""What the config's figures and tables must meet, checked before any job starts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from knnexp.basics.errors import KnnexpError
from knnexp.lectures.catalog import CATALOG
from knnexp.lectures.syllabus import THEORY_TABLES
from knnexp.plotting.choice import Choice, for_figure, for_table
from knnexp.plotting.coordinates import tidy
from knnexp.plotting.requests import StudyDisplay
from knnexp.plotting.sources import Source, of_study, with_companions
from knnexp.runs.config import Config
from knnexp.study.expectations import theory_of
from knnexp.study.keys import unknown
from knnexp.study.quantities import DIFF
from knnexp.study.simulation import Variant, about_with_records


def _require_free(kind: str, names: Iterable[str], config: Config, lectures: Iterable[str]) -> None:
    owners = {name.casefold(): "the lectures use" for name in lectures if config.lectures}
    owners |= {name.casefold(): f"the study {name!r} writes a file of" for name in config.studies}
    for name in names:
        if owner := owners.get(name.casefold()):
            raise KnnexpError(f"{kind} {name!r}: {owner} this name. Choose another.")


def _variants(choice: Choice) -> Iterator[Variant]:
    for source in choice.sources:
        if study := source.study:
            axes = tuple(study.varied())
            chosen = {point.key(axes) for point in choice.points if point.source is source}
            for variant in study.variants:
                own = [tidy(variant.at.get(axis)) for axis in axes]
                if any(
                    all(a in (None, b) or b is None for a, b in zip(own, key, strict=True))
                    for key in chosen
                ):
                    yield variant


def _has(variant: Variant, name: str) -> bool:
    simulation = variant.simulation
    if not name.endswith("_exact"):  # A difference is the whole study's, and no variant's.
        return name.replace(DIFF, "") in {
            "K",
            *with_companions(about_with_records(type(simulation), [variant]).quantities),
        }
    known = (theory_of(simulation, cell) for cell in simulation.cells())
    return any(name in theory or name.removesuffix("_exact") in theory for theory in known)


def _require_values(choice: Choice) -> None:
    """Theory knows only some quantities, and some belong to only some estimators."""
    for name in choice.quantities:
        if not any(_has(variant, name) for variant in _variants(choice)):
            raise KnnexpError(f"these rows will have no {name}.")


def require_displays_possible(config: Config) -> None:
    """Each is tried out on the cells that its studies are going to have."""
    new = config.new_figures()
    _require_free("Figure", new, config, CATALOG)
    _require_free("Table", config.tables, config, (*THEORY_TABLES, "claims"))

    @cache
    def source(name: str) -> Source:
        if name not in config.studies:
            raise KnnexpError(f"key 'from': {unknown('study', name, config.studies)}")
        return of_study(name, config.studies[name])

    def try_out(
        kind: str, requests: Mapping[str, StudyDisplay], choose: Callable[..., Choice]
    ) -> None:
        for name, request in requests.items():
            try:
                _require_values(choose(request, list(map(source, request.studies))))
            except KnnexpError as error:
                joint = "," if str(error).startswith("key ") else ":"
                raise KnnexpError(f"{kind} {name!r}{joint} {error}") from None

    try_out("Figure", new, for_figure)
    try_out("Table", config.tables, for_table)
