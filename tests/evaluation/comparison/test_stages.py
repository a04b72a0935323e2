import numpy as np
import pytest

from octdr.evaluation.comparison.stages import SVM_RIVALS, Level, network, stack, svm, vote
from octdr.training.training_set import TrainingSet

LEARNERS = SVM_RIVALS | {"SVM": svm, "network": lambda level: network(level, 30), "vote": vote}
LABELS = np.arange(40) % 2 == 1


def level_of(inputs, tested):
    return Level(TrainingSet(inputs, LABELS, np.ones(40), np.arange(40) // 10), tested)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_separates_probabilities_that_barely_differ(name):
    inputs = 0.48 + 0.04 * LABELS[:, None] + np.random.default_rng(0).normal(0, 0.005, (40, 4))
    trained, tested = LEARNERS[name](level_of(inputs, np.array([[0.48] * 4, [0.52] * 4])))
    assert ((trained[:, 0] > 0.5) == LABELS).all()
    assert 0 <= tested[0, 0] < 0.5 < tested[1, 0] <= 1


def test_the_majority_wins_and_the_mean_breaks_a_tie():
    tested = [[0.51, 0.51, 0.51, 0], [1, 0.49, 0.49, 0.49], [0.9, 0.9, 0.4, 0.4], [0.6, 0.6, 0, 0]]
    _, shares = vote(level_of(np.zeros((40, 4)), np.array(tested)))
    assert (shares[:, 0] >= 0.5).tolist() == [True, False, True, False]


def test_the_next_stage_learns_from_answers_about_unseen_scans():
    noise = np.random.default_rng(0).normal(size=(40, 12))
    forests = stack(level_of(noise, noise), SVM_RIVALS["random forest"], np.split(np.arange(12), 2))
    assert ((forests.tested > 0.5) == LABELS[:, None]).mean() > 0.95
    assert ((forests.examples.inputs > 0.5) == LABELS[:, None]).mean() < 0.7
