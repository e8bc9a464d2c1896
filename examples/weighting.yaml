# When does distance weighting help K-NN?  knnexp run examples/weighting.yaml
headlines: false
studies:
  weighting:
    simulation: knn_error
    problem: gaussians
    separation: [1, 2, 4]
    d: [1, 2, 4, 8, 32]
    n: 200
    K: [5, 25, 101]
    trials: 64
    estimator: {Uniform: knn, Weighted: {use: knn, weights: distance}}
    compare_to: Uniform
figures:
  gain:
    {from: weighting, x: d, y: error_diff, series: K, panels: separation, where: {estimator: Weighted}}
tables:
  errors: {from: weighting, rows: [separation, d], columns: estimator, value: error, where: {K: 25}}
