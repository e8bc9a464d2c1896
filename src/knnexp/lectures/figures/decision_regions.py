"""What K-NN predicts across the plane, for a small, a good and a very large K."""

import numpy as np

from knnexp.basics.text import listed, number
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.prediction.knn import EVEN
from knnexp.problems import PROBLEMS, wave, waves_eta
from knnexp.search import nearest_neighbors

POINTS, SEED, PIXELS = 200, 3, 160
KS = (1, 15, 151)


def _error(predicts_positive: np.ndarray, eta: np.ndarray) -> float:
    return float(np.where(predicts_positive, 1 - eta, eta).mean())


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    canvas.headline("A small K follows the noise, and a very large K misses the boundary")
    rng = np.random.default_rng(SEED)
    points, chance = PROBLEMS["waves"].sample(rng, POINTS, 2)
    positive = rng.random(POINTS) < chance
    line = np.linspace(-1, 1, PIXELS)
    plane = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    eta = waves_eta(plane)
    _, rows = nearest_neighbors(points, plane, max(KS))
    for k, winners in zip(KS, EVEN.winners(positive[rows], KS), strict=True):
        axes = canvas.square(f"K = {k}: error {number(_error(winners == 1, eta), 2)}", width=13)
        tints = [(marks.color(1), 0.1), (marks.color(0), 0.3)]
        axes.contourf(line, line, winners.reshape(PIXELS, -1), [-0.5, 0.5, 1.5], colors=tints)
        marks.classes(axes, points, positive, size=0.65)
        axes.plot(line, wave(line), color=marks.ink(), zorder=4, label="Bayes boundary")
    canvas.compare_panels()
    return (
        f"Decision regions from one training set of {POINTS} points with noisy labels, for "
        f"K = {listed(KS)}. K-NN predicts +1 in the darker region. Each error is the chance of a "
        f"mistake on a new point, averaged over a grid of {PIXELS} × {PIXELS}; the best possible "
        f"rule, which splits the plane along the black curve, has "
        f"{number(_error(eta > 0.5, eta), 2)}."
    )
