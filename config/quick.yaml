# The lectures on small grids: snakemake --cores 8 --configfile config/quick.yaml
lectures: true

studies:
  bayes_example: {n: 1000, trials: 4}
  ramp_one_dimension: {trials: 25}
  choice_of_k: {trials: 2}
  neighbor_convergence: {n: 10..1e4 log 4, trials: 25}
  twice_bayes: {n: [2, 5, 10..1e4 log 4], trials: 4, test_points: 500}
  large_k: {K: [1, 3, 9, 31, 101, 1001, 10001]}
  error_vs_dimension: {d: [1, 2, 4, 8, 32, 128], n: [100, 1000, 1e4], trials: 1, test_points: 200}
  endless_data: {d: [2, 30, 1000], n: [10, 1e20, 1e80, 1e100], trials: 8, test_points: 20}
  gaussians: {d: [1, 16, 64], n: [100, 1000], trials: 2}
  gaussians_any_n: {d: 16, trials: 2, test_points: 300}
  cube_edge: {d: [1, 2, 3, 10, 30, 100], K: [10, 300, 2000, 6000], trials: 2}
  pair_distances: {trials: 500}
  manifold: {d: [3, 10, 50], trials: 1}
  full_dimension: {d: [2, 3, 10, 50], trials: 1}
  nn_distance: {trials: 100}
  epe_decomposition: {trials: 200}
  epe_cubic: {trials: 200}
  epe_vs_linear: {trials: 300}
  epe_noisy_cubic: {trials: 300}
  least_squares_linear: {trials: 40}
  least_squares_cubic: {trials: 40}
  bias_variance_vs_k: {d: [1, 2, 4, 8], n: [100, 1000], trials: 100}
  samples_needed: {d: 1..4, n: 2..3000 log 10, trials: 100}
