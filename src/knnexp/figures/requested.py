"""A figure that the config asks for under `figures:`."""

from typing import Any

from knnexp.displays import captions
from knnexp.displays.arranging import for_figure
from knnexp.displays.requests import FigureRequest
from knnexp.displays.sources import of_study
from knnexp.figures.canvas import Canvas, Studies, Tables
from knnexp.figures.curves import Curves
from knnexp.simulations.registry import parse_study


def draw(canvas: Canvas, tables: Tables, studies: Studies, keys: dict[str, Any]) -> str:
    request = FigureRequest.model_validate(keys)
    sources = [of_study(name, parse_study(studies[name]), tables[name]) for name in request.studies]
    curves = Curves(canvas, request, for_figure(request, sources))
    curves.draw()
    opening = captions.subject(curves.choice) + captions.arrangement(curves.choice)
    return " ".join([opening, *captions.context(curves.choice), *curves.sentences()])
