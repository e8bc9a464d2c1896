# Your studies. Run them with: knnexp run THIS_FILE
# Each gets results/cells/NAME.csv, results/tables/NAME.csv and results/figures/NAME.pdf.

studies:
  my_study:
    simulation: knn_error  # or nn_distance, epe, cube_edge, pair_distance, contrast, hubness, dataset
    problem: ramp          # or constant, waves, gaussians, manifold, FILE.py:FUNCTION
    metric: euclidean      # or manhattan, chebyshev, cosine, l0.5; a list makes any option an axis
    d: [2, 8, 32]          # An axis is a list, one value, or a range:
    n: 100..1e4 log 3      # 1..10, 0..100 step 5, 100..1e4 log 3.
    K: [1, 4, 15]
    seed: 0..3
    trials: 4              # Independent training sets for each seed.
    test_points: 2000
    # estimator: {plain: knn, weighted: {use: knn, weights: distance}, svm: sklearn.svm.SVC}
    # compare_to: plain
    fan_out: [d]           # The axes that are split into jobs. No result depends on it.

  # my_data:
  #   simulation: dataset
  #   data: measurements.csv
  #   label: species
  #   d: [2, 5, all]       # Principal components.
  #   n: [50, all]         # Training rows.

# figures:
#   my_figure: {from: my_study, x: n, y: error, series: d, where: {K: best}}

# style: paper             # or column, slides
# lectures: true           # Make the two lectures as well.
