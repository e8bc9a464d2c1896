# K chosen by cross-validation, against the best K in hindsight. `record` keeps each choice.
headlines: false
studies:
  tuned_k:
    simulation: knn_error
    problem: waves
    d: 2
    n: [100, 300, 1000]
    K: &ks [1, 5, 11, 21, 41, 71]
    trials: 16
    estimator:
      In hindsight: knn
      Cross-validated:
        use: sklearn.model_selection.GridSearchCV
        estimator: {use: knnexp.KNNClassifier}
        param_grid: {n_neighbors: *ks}
        record: [best_params_.n_neighbors]
figures:
  tuning: {from: tuned_k, x: n, y: excess, series: estimator, where: {K: best}}
tables:
  chosen: {from: tuned_k, rows: n, value: [K, n_neighbors], columns: [quantity, estimator], where: {K: best}}
