# From the top of the checkout: knnexp run examples/ring.yaml
studies:
  ring:
    simulation: knn_error
    problem: examples/ring.py:ring
    d: [2, 4, 8, 16]
    n: 1000
    K: [1, 15]
  ridge:
    simulation: epe
    target: examples/ring.py:ridge
    d: 1..6
    n: 200
