"""The keys of an entry under `figures:` or `tables:`."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from knnexp.basics.text import typed
from knnexp.study import formulas
from knnexp.study.keys import Model, as_list, one_of, plain_value, unknown


def _names(given: Any) -> list[Any]:
    return [] if given is None else list(dict.fromkeys(map(str, as_list(given))))


def _conditions(given: Any) -> dict[str, list[str]]:
    """Values are kept as text, since a command line gives nothing else. `matching` reads them."""
    if not isinstance(given or {}, dict):
        raise ValueError("expected axes with their values, such as {n: 1000, K: best}.")
    conditions = {}
    for axis, wanted in (given or {}).items():
        values = [wanted] if isinstance(wanted, str) else as_list(wanted)
        if not values or any(isinstance(v, dict | list | None) for v in values):
            raise ValueError(f"give {axis!r} a value, or a list of values.")
        conditions[str(axis)] = list(map(typed, values))
    return conditions


def _log_axes(given: Any) -> str | None:
    letters = "".join(sorted("".join(_names(given)).lower()))
    if str(given).lower() in ("none", "false", "off"):
        return None if given is None else ""
    if letters not in ("", "x", "y", "xy"):
        raise ValueError(f"expected x, y, xy or none, not {given!r}.")
    return letters


def _slopes(given: Any) -> bool | str:
    if isinstance(value := plain_value(given), bool | None):
        return bool(value)
    formulas.parse(text := str(given).strip())
    return text


def _two_ends(ends: tuple[float, ...]) -> tuple[float, ...]:
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise ValueError("expected the lower end and the upper end, such as [0, 0.5].")
    return ends


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Ends = Annotated[tuple[float, ...], BeforeValidator(as_list), AfterValidator(_two_ends)]
Width = Annotated[float, Field(ge=2.5, le=40)]


class Display(Model):
    title: Annotated[str | None, BeforeValidator(lambda title: "" if title is None else title)] = (
        Field(None, description="Opens the caption, and heads a figure.")
    )
    caption: str | None = Field(None, description="Your caption, in place of the one written.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Messages use the config's names for the keys: `from`, not `studies`."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(unknown("key", key, known))
        return given

    def settings(self) -> dict[str, Any]:
        """Its keys, as a config would give them."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Finish(Display):
    """What may be set for any figure, also for a lecture's or a study's own."""

    width: Width | None = Field(None, description="Its own width in inches.")


class StudyDisplay(Display):
    """A new figure or table, which shows rows of some studies."""

    studies: Names = Field(
        alias="from", min_length=1, description="A study, or a list, which adds the axis `study`."
    )
    where: Annotated[dict[str, tuple[str, ...]], BeforeValidator(_conditions)] = Field(
        {}, description="For any axis or option: a value, a list or a range. `K` may be `best`."
    )


class FigureRequest(StudyDisplay, Finish):
    x: str = Field(description="The axis along x.")
    y: Names = Field((), description="One quantity or several; by default the study's main one.")
    series: Names = Field((), description="The axis, or axes, with a curve for each value.")
    panels: Names = Field((), description="The axis, or axes, with a panel for each value.")
    log: Annotated[str | None, BeforeValidator(_log_axes)] = Field(
        None, description="`x`, `y`, `xy` or `none`; by default the numbers decide."
    )
    x_label: str | None = Field(None, description="In place of the axis's own label.")
    y_label: str | None = Field(None, description="In place of the quantity's own label.")
    y_range: Ends | None = Field(None, description="The ends of the y axis, such as `[0, 0.5]`.")
    share_y: bool = Field(True, description="Give the panels of a quantity one scale.")
    theory: bool = Field(True, description="Draw exact values, and levels such as the Bayes error.")
    slopes: Annotated[bool | str, BeforeValidator(_slopes)] = Field(
        False, description="Fit lines on log-log axes: `true`, or a formula to compare with."
    )

    @model_validator(mode="before")
    @classmethod
    def _slopes_need_logs(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not _slopes(given.get("slopes", False)):
            return given
        if _log_axes(given.get("log") or "xy") != "xy":
            raise ValueError("'slopes' are fitted on log-log axes. Leave the key 'log' out.")
        return given | {"log": "xy"}


class TableRequest(StudyDisplay):
    rows: Names = Field((), description="The axis, or axes, with a row for each value.")
    columns: Names = Field((), description="The axis, or axes, with a column for each value.")
    value: Names = Field((), description="One quantity or several; by default the main one.")
    decimals: int | None = Field(
        None, ge=0, le=12, description="Decimal places; by default the intervals decide."
    )
    uncertainty: Annotated[str, one_of("choice", ("interval", "se", "none"))] = Field(
        "interval", description="Beside each value: its 95% `interval`, its `se`, or `none`."
    )
    bold: Annotated[str, one_of("choice", ("least", "greatest"))] | None = Field(
        None, description="`least` or `greatest`: which value of each row to set in bold."
    )
