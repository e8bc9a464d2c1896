"""A block of the config, and the one message for what is wrong with it."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from knnexp.basics.errors import KnnexpError
from knnexp.grid.fields import unknown


class Model(BaseModel):
    """A block of the config. A misspelt key is an error."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given


M = TypeVar("M", bound=Model)


def validate(model: type[M], given: dict[str, Any], place: str) -> M:
    """The model, or one clear message."""
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] == "missing":
        problem = "this key is required."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}."
    key = f", key {error['loc'][0]!r}" if error["loc"] else ""
    raise KnnexpError(f"{place}{key}: {problem}")
