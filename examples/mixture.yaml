# K-NN against the linear model, after chapter 2 of The Elements of Statistical Learning.
# knnexp run examples/mixture.yaml
headlines: false
studies:
  mixture:
    simulation: knn_error
    problem: examples/problems.py:mixture
    d: 2
    n: 200
    K: [1, 3, 5, 7, 11, 21, 31, 45, 69, 101, 151]
    trials: 100
    train_error: true
    estimator: {K-NN: knn, Linear: least_squares}
figures:
  knn_and_linear: {from: mixture, x: K, y: [error, train_error], series: estimator}
