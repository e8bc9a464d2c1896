# The two lectures. config/README.md explains every key.
lectures: true

studies:
  # --- K-nearest neighbours: why it works ---
  bayes_example:
    title: A label whose odds are the same wherever the point lies
    simulation: knn_error
    problem: constant
    labels: sampled  # Integrated labels would give the exact answer by construction.
    d: 2
    n: [1000, 1e4]
    K: [1, 3, 5, 15, 101]
    seed: 0..3
    trials: 16

  ramp_one_dimension:
    title: The ramp, whose 1-NN error on a line is known at every n
    simulation: knn_error
    problem: ramp
    d: 1
    n: [1, 2, 3, 5, 10, 30, 100]
    seed: 0..3
    trials: 250
    test_points: 100

  choice_of_k:
    simulation: knn_error
    problem: waves
    train_error: true
    d: 2
    n: 500
    K: [1, 3, 5, 9, 15, 25, 41, 65, 101, 161, 251, 351]
    seed: 0..3
    trials: 8
    test_points: 500

  neighbor_convergence:
    simulation: nn_distance
    d: [1, 2, 5, 10]
    n: 10..1e5 log 9
    seed: 0..3
    trials: 50
    fan_out: []

  twice_bayes:
    simulation: knn_error
    problem: waves
    d: 2
    n: [2, 3, 5, 10..1e6 log 11]
    seed: 0..3
    trials: 12

  large_k:
    simulation: knn_error
    problem: ramp
    d: 2
    n: 1e30
    K: [1, 3, 9, 31, 101, 301, 1001, 3001, 10001, 30001, 100001, 1e6]
    seed: 0..1
    trials: 4
    test_points: 12  # They are placed where the vote is close, so a few will do.
    fan_out: [seed]

  # --- The curse of dimensionality ---
  error_vs_dimension:
    simulation: knn_error
    problem: ramp
    d: [1, 2, 3, 4, 8, 16, 32, 64, 128]
    n: [100, 1000, 1e4, 1e5]
    K: [1, 3, 5, 9, 15, 31, 51, 99]
    sampling: full  # The search for the largest K serves the others for free.
    seed: 0..3
    trials: 4
    test_points: 500
    fan_out: []

  endless_data:
    simulation: knn_error
    problem: ramp
    d: [2, 10, 30, 100, 1000]
    n: [10, 1e3, 1e12, 1e30, 1e55, 1e80, 1e100]
    trials: 8
    test_points: 100
    fan_out: []

  gaussians:
    title: The error of K-NN on two Gaussians
    simulation: knn_error
    problem: gaussians
    d: [1, 4, 16, 64, 256]
    n: [100, 1000, 1e4]
    seed: 0..3
    trials: 8
    test_points: 1000
    fan_out: []

  gaussians_any_n:
    title: The error of K-NN on two Gaussians, with many training points
    simulation: knn_error
    problem: gaussians
    separation: 2
    d: [2, 16]
    n: [1e4, 1e7]
    K: [1, 9]
    seed: 0..3
    trials: 8
    test_points: 1000
    fan_out: []

  cube_edge:
    simulation: cube_edge
    d: [1, 2, 3, 5, 10, 20, 30, 50, 100]
    n: 1e4
    K: [10, 100, 300, 1000, 2000, 4000, 6000, 8000]
    seed: 0..3
    trials: 10
    fan_out: []

  pair_distances:
    simulation: pair_distance
    d: [2, 3, 10, 100, 1000, 1e4]
    seed: 0..3
    trials: 5000
    fan_out: []

  manifold:
    simulation: knn_error
    problem: manifold
    d: [3, 5, 10, 20, 50, 100, 200]
    n: 2000
    seed: 0..3
    trials: 4
    test_points: 1000
    fan_out: []

  full_dimension:
    title: The same labels on points that fill every dimension
    simulation: knn_error
    problem: waves
    d: [2, 3, 5, 10, 20, 50, 100, 200]
    n: 2000
    seed: 0..3
    trials: 4
    test_points: 1000
    fan_out: []

  # --- Bias and variance ---
  nn_distance:
    simulation: nn_distance
    d: 1..10
    n: [100, 1000]
    seed: 0..3
    trials: 1000
    fan_out: []

  epe_decomposition:
    simulation: epe
    d: 1..10
    n: [100, 1000]
    seed: 0..3
    trials: 2000
    fan_out: []

  epe_cubic:
    simulation: epe
    target: cubic
    d: 1..10
    n: 1000
    seed: 0..3
    trials: 2000
    fan_out: []

  epe_vs_linear:
    simulation: epe
    target: linear
    noise: 1
    d: 1..10
    n: 500
    seed: 0..3
    trials: 800
    fan_out: []

  epe_noisy_cubic:
    title: Nearest neighbours on the noisy cubic target
    simulation: epe
    target: cubic
    noise: 1
    d: 1..10
    n: 500
    seed: 0..3
    trials: 2200
    fan_out: []

  least_squares_linear:
    title: Least squares on the noisy linear target
    simulation: epe
    estimator: least_squares
    target: linear
    noise: 1
    d: 1..10
    n: 500
    seed: 0..3
    trials: 200
    fan_out: []

  least_squares_cubic:
    title: Least squares on the noisy cubic target
    simulation: epe
    estimator: least_squares
    target: cubic
    noise: 1
    d: 1..10
    n: 500
    seed: 0..3
    trials: 200
    fan_out: []

  bias_variance_vs_k:
    simulation: epe
    noise: 0.4
    d: [1, 2, 3, 4, 8, 16]
    n: [100, 1000, 1e4]
    K: [1, 3, 5, 9, 15, 31, 51, 99]
    seed: 0..3
    trials: 250
    fan_out: []

  samples_needed:
    simulation: epe
    d: [1..5, 10, 30, 100]
    n: [2..2e4 log 17, 1e8, 1e10, 1e30, 1e40, 1e120, 1e140]
    seed: 0..3
    trials: 250
    fan_out: []
