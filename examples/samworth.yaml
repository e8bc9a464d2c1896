# Samworth's weights fall with a neighbour's rank. At their best K, which is up to twice that of the
# even vote, their excess risk is a few per cent lower (Annals of Statistics, 2012).
headlines: false
studies:
  weights:
    simulation: knn_error
    problem: waves
    d: 2
    n: 1e4
    K: [61, 91, 135, 201, 301, 451]
    trials: 32
    estimator: {Even: knn, Samworth: {use: knn, weights: "examples/samworth.py:optimal"}}
    compare_to: Even
figures:
  samworth: {from: weights, x: K, y: excess, series: estimator, log: xy}
tables:
  best: {from: weights, rows: estimator, value: [K, excess], where: {K: best}}
