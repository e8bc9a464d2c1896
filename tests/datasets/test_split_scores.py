"""The `dataset` simulation against scikit-learn, and the honesty of what it reports."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from knnexp import KnnexpError, run_study
from knnexp.basics.fingerprints import PACKAGE, sources
from knnexp.datasets.description import describe
from knnexp.datasets.findings import findings
from knnexp.datasets.profile import tabulate_scores
from knnexp.datasets.records import Data
from knnexp.datasets.split_scores import score
from knnexp.simulations.registry import parse_study
from knnexp.study.jobs import Job


def study_with(**keys):
    return parse_study({"simulation": "dataset", "data": "digits", **keys})


def dataset_with(**keys):
    return study_with(**keys).first_with_neighbors.simulation


def analyse(data, **keys):
    study = study_with(**keys)
    facts = {"numbers": dataset_with(**keys).counts(data), "evidence": {}}
    return tabulate_scores(study, score(Job(study), data, 1), facts)


@pytest.mark.parametrize(
    ("task", "metric"), [("classification", "euclidean"), ("regression", "manhattan")]
)
def test_a_test_file_is_scored_as_a_scikit_learn_pipeline_scores_it(tmp_path, task, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6)) * [1, 10, 100, 1, 1, 1]
    # Shifted test rows would move a scale or axes that were fitted on them.
    X[300:] += 3
    y = X[:, 0] + rng.normal(size=500)
    y = y > 1 if task == "classification" else y
    np.savez(tmp_path / "train.npz", X=X[:300], y=y[:300])
    np.savez(tmp_path / "test.npz", X=X[300:], y=y[300:])
    files = {"data": tmp_path / "train.npz", "test": tmp_path / "test.npz"}
    table = run_study(
        files, simulation="dataset", scale="standard", metric=metric, d=[2, "all"], K=[1, 7]
    )

    assert table[["d", "n", "K"]].to_numpy().tolist() == [
        [d, 300, k] for d in (2, 6) for k in (1, 7)
    ]
    model = KNeighborsClassifier if task == "classification" else KNeighborsRegressor
    for row in table.itertuples():
        steps = [
            StandardScaler(),
            PCA(2) if row.d == 2 else "passthrough",
            model(row.K, metric=metric),
        ]
        predicted = make_pipeline(*steps).fit(X[:300], y[:300]).predict(X[300:])
        losses = (predicted.astype(float) - y[300:]) ** 2
        assert row.error == pytest.approx(losses.mean())
        assert row.error_se == pytest.approx(losses.std() / np.sqrt(200), rel=1e-4)


def test_a_cell_does_not_depend_on_the_rest_of_the_grid():
    data = dataset_with().read()
    whole = analyse(data, d=[3, 10, "all"], n=[50, "all"], K=[1, 5], seed=[0, 1]).cells
    alone = analyse(data, d=3, n=50, K=1, seed=1).cells
    assert whole.merge(alone).equals(alone)


@pytest.mark.slow
def test_on_noise_the_best_k_is_no_better_than_a_coin_and_the_intervals_cover():
    reported, lowest, covered = [], [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        data = Data(rng.random((100, 2)), rng.integers(2, size=100))
        scores = analyse(data, K="1..31 step 2", seed=[0, 1, 2])
        table = scores.table
        reported.append(scores.profile["best_K_error"])
        lowest.append(table.error.min())
        covered += list(abs(table.error - 0.5) < 2 * table.error_se)
    assert np.mean(reported) == pytest.approx(0.5, abs=0.02)
    assert np.mean(lowest) < 0.465
    assert np.mean(covered) > 0.9


@pytest.mark.slow
def test_digits(monkeypatch):
    monkeypatch.setattr("knnexp.datasets.description.RIVALS", [])
    study, dataset = study_with(), dataset_with()
    data = dataset.read(1)
    facts, tables = describe(dataset, data, 1)
    assert tables["spectrum"].share[:61].to_numpy() == pytest.approx(
        PCA().fit(data.X).explained_variance_ratio_[:61]
    )
    text = findings(study, facts, tabulate_scores(study, score(Job(study), data, 1), facts))
    assert "is softened" in text and "not scaled" in text
    assert (facts["numbers"]["leave_one_out_mistakes"], data.dependence) == (21, "none")


def test_cells_that_the_data_cannot_fill():
    data = Data(np.random.default_rng(0).random((20, 3)), np.arange(20) % 2)
    table = analyse(data, d=[2, 3, 9, "all"], n=[16, 99, "all"], K=[1, 16, 17]).table
    assert table[["d", "n", "K"]].to_numpy().tolist() == [
        [d, 16, k] for d in (2, 3) for k in (1, 16)
    ]
    with pytest.raises(KnnexpError, match="no cell is left"):
        analyse(data, n=19)


def symptoms(rng, rows):
    """Sorted by label. The best rule errs 0.061, and 1-NN 0.098."""
    y = np.sort(rng.integers(0, 2, rows))
    return (rng.random((rows, 3)) < np.where(y, 0.85, 0.15)[:, None]).astype(float), y


@pytest.mark.parametrize("has_test_file", [False, True])
def test_the_order_of_the_rows_does_not_settle_ties(has_test_file):
    rng = np.random.default_rng(0)
    test = (
        dict(zip(("X_test", "y_test"), symptoms(rng, 4000), strict=True)) if has_test_file else {}
    )
    table = analyse(Data(*symptoms(rng, 4000), **test), K=[1, 51]).table
    assert list(table.error) == pytest.approx([0.098, 0.061], abs=0.015)


def test_nor_does_it_in_the_leave_one_out_count():
    facts, _ = describe(dataset_with(K=1), Data(*symptoms(np.random.default_rng(0), 4000)))
    assert facts["numbers"]["leave_one_out_mistakes"] / 4000 == pytest.approx(0.098, abs=0.015)


def test_nor_which_of_two_equally_common_classes_is_guessed():
    X = np.arange(4.0)[:, None]
    for y in ([0, 0, 1, 1], [1, 1, 0, 0]):
        data = Data(X, np.array(y), X_test=X, y_test=np.zeros(4, int))
        assert analyse(data, K=1).table.guess_error[0] == 0.5


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_rounding_is_not_scaled_up_into_a_feature(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    totals = np.nextafter(np.ones(1, kind), rng.integers(3, size=(200, 5)).astype(kind))
    X = np.column_stack([y + rng.random(200) / 2, totals]).astype(kind)
    assert analyse(Data(X, y), scale="standard", K=1).table.error[0] == 0


@pytest.mark.parametrize("script", ["read_dataset", "score_dataset"])
def test_rewording_the_findings_reruns_neither_reading_nor_scoring(script):
    scripts = Path(__file__).parents[2] / "workflow" / "scripts"
    files, _ = sources(scripts / f"{script}.py", "knnexp.datasets.dataset")
    assert PACKAGE / "datasets" / "records.py" in files
    assert not {PACKAGE / "datasets" / name for name in ("findings.py", "rivals.py")} & files
