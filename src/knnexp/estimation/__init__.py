"""The rules that turn a training set into a prediction. A new one is a file and an entry here."""

from knnexp.estimation.fitter import Fitter
from knnexp.estimation.knn import Knn
from knnexp.estimation.least_squares import LeastSquares

# K-NN answers for every K from one search. Any other rule is fitted to the whole training set.
Estimator = Knn | Fitter

# Their fields are their parameters in a config.
ESTIMATORS: dict[str, type[Estimator]] = {"knn": Knn, "least_squares": LeastSquares}
