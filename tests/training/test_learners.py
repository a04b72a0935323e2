import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from octdr.classification.models import probability
from octdr.training import learners
from octdr.training.learners import Lesson, cross_fit, fit_network, fit_svm_with_odds


def gaussian_lesson(count=2000):
    """Unit Gaussians at -1 and +1 on the first axis: the true log-odds are 2 x."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 2 == 0
    inputs = rng.normal(size=(count, 3)) + np.outer(2 * labels - 1, [1, 0, 0])
    return Lesson(inputs, labels, np.ones(count), np.arange(count) // 2 % 4)


def test_an_svm_gives_the_true_log_odds():
    svm, _ = fit_svm_with_odds(gaussian_lesson(), penalty=1)
    assert svm.weights[:, 0] == pytest.approx([2, 0, 0], abs=0.2)
    assert svm.bias == pytest.approx([0], abs=0.15)


def test_the_served_network_is_the_one_that_scikit_learn_fitted(monkeypatch):
    made = []
    monkeypatch.setattr(
        learners, "MLPClassifier", lambda *a, **k: made.append(MLPClassifier(*a, **k)) or made[0]
    )
    lesson = gaussian_lesson(200)
    served = probability(fit_network(lesson, 49)(lesson.inputs))
    assert served[:, 0] == pytest.approx(made[0].predict_proba(lesson.inputs)[:, 1])


def test_out_of_fold_outputs_come_from_models_that_never_saw_the_row():
    def memorise(part):
        return lambda inputs: np.isin(inputs[:, :1], part.inputs[:, 0]).astype(float)

    lesson = gaussian_lesson(40)
    model, held_out = cross_fit(memorise, lesson)
    assert model(lesson.inputs).all()
    assert not held_out.any()


def test_scores_that_run_backward_count_as_no_evidence():
    lesson = gaussian_lesson(40)
    backward = lesson.reading(-lesson.inputs[:, :1])
    assert not learners.fit_platt(backward)(backward.inputs).any()


def test_a_network_fitted_to_a_few_scans_is_not_flat():
    network = fit_network(gaussian_lesson(10), 30)
    assert np.diff(network(np.array([[-1.0, 0, 0], [1, 0, 0]]))[:, 0]) > 1
