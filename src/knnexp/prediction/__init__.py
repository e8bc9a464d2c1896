"""The rules that turn a training set into a prediction. A new one is a class and an entry here."""

from knnexp.prediction.fits import Fitter, LeastSquares
from knnexp.prediction.knn import Knn

# K-NN answers for every K from one search. Any other rule is fitted to the whole training set.
Estimator = Knn | Fitter

# Their fields are their parameters in a config.
ESTIMATORS: dict[str, type[Estimator]] = {"knn": Knn, "least_squares": LeastSquares}
