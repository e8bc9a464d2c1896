# Trunk's example: more features first help, then harm.  knnexp run examples/peaking.yaml
headlines: false
studies:
  trunk:
    simulation: knn_error
    problem: examples/problems.py:trunk
    d: 1..1000 log 10
    n: [10, 40]
    K: 3
    trials: 60
    test_points: 500
    fan_out: []
    estimator: {3-NN: knn, Nearest mean: sklearn.neighbors.NearestCentroid}
figures:
  peaking: {from: trunk, x: d, y: error, series: estimator, panels: n}
