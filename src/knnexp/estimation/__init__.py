"""The rules that turn a training set into a prediction. A new one is a file and an entry here."""

from knnexp.estimation.estimator import Estimator
from knnexp.estimation.knn import KNN
from knnexp.estimation.least_squares import LeastSquares

ESTIMATORS: dict[str, Estimator] = {"knn": KNN, "least_squares": LeastSquares()}
