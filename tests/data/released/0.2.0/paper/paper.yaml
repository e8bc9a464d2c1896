# The config from which release 0.2.0 wrote the manifest beside it.
formats: [png]
studies:
  rivals:
    simulation: knn_error
    problem: gaussians
    separation: [1, 3]
    d: [2, 4]
    n: 60
    K: 5
    trials: 16
    test_points: 200
    estimator:
      Uniform: knn
      Weighted: {use: knn, weights: distance}
      Logistic: {use: sklearn.linear_model.LogisticRegression, C: 10}
    compare_to: Uniform
    fan_out: []
  endless:
    simulation: knn_error
    problem: ramp
    sampling: local
    d: [2, 10]
    n: [1000, 1e12]
    K: [1, 5]
    trials: 16
    test_points: 50
    fan_out: []
  band:
    simulation: knn_error
    problem: own.py:band
    d: 2
    n: [30, 100]
    K: 3
    trials: 16
    test_points: 200
  shells:
    simulation: dataset
    data: shells.csv
    label: kind
    seed: 0
    d: all
    n: [30, all]
    K: [1, 5, 15]
figures:
  gain: {from: rivals, x: d, y: error_diff, series: separation, where: {estimator: Weighted}}
tables:
  errors: {from: rivals, rows: [separation, d], columns: estimator, value: error}
