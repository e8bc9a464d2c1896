"""The plain plot of one of the lectures' studies, for a reader who has not seen the config."""

from knnexp.plotting import study_plot
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.problems import PROBLEMS
from knnexp.targets import TARGETS

PHRASES = {
    **{f"problem: {name}": problem.title for name, problem in PROBLEMS.items()},
    **{f"target: {name}": target.title for name, target in TARGETS.items() if target.title},
    "eta": "η = {}",
    "separation": "means {} apart",
    "target": "the {} target",
    "noise": "noise of standard deviation {}",
    "query: origin": "the query at the origin",
    "estimator: knn": "K-NN",
    "estimator: least_squares": "least squares",
    "metric: euclidean": "Euclidean distance",
    "metric: manhattan": "Manhattan distance",
    "sampling: full": "all n points drawn",
    "sampling: local": "only the points near the query drawn",
    "sampling: auto": "where that is faster, only the points near the query drawn",
    "test_points": "{} test points a trial",
    "labels: integrated": "errors averaged exactly over the labels",
    "labels: sampled": "labels drawn at random",
}


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    return study_plot.draw(canvas, tables, studies, PHRASES)
