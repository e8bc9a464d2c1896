# Bias and variance on Friedman's first function.  knnexp run examples/friedman.yaml
headlines: false
studies:
  friedman:
    simulation: epe
    target: friedman1
    query: random
    noise: 1
    d: 10
    n: 200
    K: [1, 2, 3, 5, 9, 15, 25, 50]
    trials: 100
    estimator: {K-NN: knn, Linear: least_squares, Tree: sklearn.tree.DecisionTreeRegressor}
figures:
  bias_and_variance: {from: friedman, x: K, y: [epe, bias2, variance], series: estimator}
