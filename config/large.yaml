# The lectures on grids that merit a cluster:
#   snakemake --profile profiles/slurm --configfile config/large.yaml
lectures: true

studies:
  bayes_example: {n: [1000, 1e4, 1e6], seed: 0..31, trials: 32}
  ramp_one_dimension: {n: [1, 2, 3, 5, 10, 30, 100, 1000], seed: 0..31, trials: 2500}
  choice_of_k: {seed: 0..31, trials: 64}
  neighbor_convergence: {n: 10..1e13 log 25, seed: 0..31, trials: 1e4, fan_out: [d]}
  twice_bayes: {n: [2, 3, 5, 10..1e12 log 23], seed: 0..31, trials: 64, fan_out: [seed]}
  large_k: {n: 1e15, seed: 0..31, trials: 8, test_points: 1000, fan_out: [seed]}
  error_vs_dimension:
    d: [1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1000]
    n: [100, 1000, 1e4, 1e5, 1e6, 1e9, 1e12, 1e15]
    sampling: auto
    seed: 0..31
    trials: 8
    test_points: 2000
    fan_out: [d, seed]
  endless_data:
    d: [2, 5, 10, 30, 100, 300, 1000]
    n: [10..1e10 log 10, 1e15..1e100 log 18, 5^100]
    seed: 0..31
    trials: 8
    test_points: 2000
    fan_out: [d, seed]
  gaussians:
    d: [1, 4, 16, 64, 256, 1000]
    n: [100, 1000, 1e4, 1e6, 1e10, 1e20, 1e40, 1e80]
    seed: 0..31
    trials: 16
    fan_out: [d, seed]
  cube_edge: {d: [1, 2, 3, 5, 10, 20, 30, 50, 100, 300, 1000], seed: 0..31, trials: 100, fan_out: [d]}
  pair_distances: {seed: 0..31, trials: 1e5, fan_out: [d]}
  manifold: &sheet
    d: [3, 5, 10, 20, 50, 100, 200, 500, 1000]
    n: 1e5
    seed: 0..31
    trials: 8
    fan_out: [d]
  full_dimension: {<<: *sheet, d: [2, 3, 5, 10, 20, 50, 100, 200, 500, 1000]}
  nn_distance: {seed: 0..31, trials: 1e4, fan_out: [d]}
  epe_decomposition: {seed: 0..31, trials: 2e4, fan_out: [d]}
  epe_cubic: {seed: 0..31, trials: 2e4, fan_out: [d]}
  epe_vs_linear: {seed: 0..31, trials: 1e5, fan_out: [d]}
  epe_noisy_cubic: {seed: 0..31, trials: 1e5, fan_out: [d]}
  least_squares_linear: {seed: 0..31, trials: 5000, fan_out: [d]}
  least_squares_cubic: {seed: 0..31, trials: 5000, fan_out: [d]}
  bias_variance_vs_k: {seed: 0..31, trials: 5000, fan_out: [d]}
  samples_needed:
    d: [1..10, 20..100 step 10]
    n: [2..1e10 log 40, 1e15..1e140 log 26]
    seed: 0..31
    trials: 2500
    fan_out: [d]
