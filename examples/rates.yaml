# With K = n^(4/(d+4)), the excess risk of K-NN falls like n^(-4/(d+4)). At small n it falls faster.
# That rate needs every query to have neighbours on all sides. With `query: random` in the cube, those
# at its boundary do not, and their bias slows the rate of the regression to n^(-3/(d+4)).
headlines: false
studies:
  classification:
    {simulation: knn_error, problem: gaussians, separation: 2, trials: 16, test_points: 60,
     d: &d [6, 8, 12], n: &n 1e3..1e11 log 9, K: &K n^(4/(d+4))}
  regression: {simulation: epe, target: cubic, noise: 1, trials: 300, d: *d, n: *n, K: *K}
figures:
  rates:
    from: [classification, regression]
    x: n
    y: excess
    series: d
    panels: study
    slopes: -4/(d+4)
