from collections import Counter

import numpy as np
import pytest

from knnexp.basics.errors import KnnexpError
from knnexp.prediction.votes import vote


def drop_until_one_leads(labels):
    ranking = Counter(labels).most_common(2)
    if len(ranking) == 2 and ranking[0][1] == ranking[1][1]:
        return drop_until_one_leads(labels[:-1])
    return ranking[0][0]


@pytest.mark.parametrize("classes", [1, 2, 3, 7, 1000])
def test_vote_follows_the_rule_as_stated(classes):
    labels = np.random.default_rng(classes).integers(classes, size=(200, 12))
    ks = [12, 1, 2, 3, 4, 4, 7, 10]
    expected = [[drop_until_one_leads(row[:k]) for k in ks] for row in labels.tolist()]
    assert vote(labels, ks).tolist() == expected


def test_a_tie_does_not_simply_go_to_the_nearest():
    assert vote(np.array([[0, 1, 1, 0]]), [1, 2, 3, 4]).tolist() == [[0, 0, 1, 1]]


def test_renaming_the_labels_renames_the_winners():
    rng = np.random.default_rng(0)
    labels, names = rng.integers(4, size=(300, 8)), rng.permutation(4)
    assert np.array_equal(vote(names[labels], range(1, 9)), names[vote(labels, range(1, 9))])


@pytest.mark.parametrize(
    ("labels", "ks"),
    [([[0, 1]], [3]), ([[0, 1]], [0]), ([[0, 1]], [1.5]), ([[-1, 1]], [1]), ([[0.5]], [1])],
)
def test_bad_input_is_refused(labels, ks):
    with pytest.raises(KnnexpError):
        vote(np.array(labels), ks)
