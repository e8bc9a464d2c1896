# The config from which release 0.2.0 wrote the manifest beside it.
lectures: true
formats: [png]
studies:
  bayes_example:
    n: 1000
    trials: 4
    fan_out: []
  ramp_one_dimension:
    trials: 25
    fan_out: []
  choice_of_k: off
  neighbor_convergence: off
  twice_bayes: off
  large_k: off
  error_vs_dimension: off
  endless_data: off
  gaussians: off
  cube_edge:
    d: [1, 2, 10, 100]
    K: [10, 300]
    trials: 8
    fan_out: []
  pair_distances:
    trials: 500
    fan_out: []
  manifold: off
  full_dimension: off
  nn_distance:
    trials: 100
    fan_out: []
  epe_decomposition:
    trials: 200
    fan_out: []
  epe_cubic: off
  epe_vs_linear: off
  epe_noisy_cubic: off
  least_squares_linear: off
  least_squares_cubic: off
  bias_variance_vs_k: off
  samples_needed: off
  digits: off
  faces: off
