import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from octdr.classification.models import probability
from octdr.training import learners
from octdr.training.cohort import TrainingSet
from octdr.training.learners import cross_fit, fit_network, fit_svm_with_odds


def gaussian_set(count=2000):
    """Unit Gaussians at -1 and +1 on the first axis: the true log-odds are 2 x."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 2 == 0
    inputs = rng.normal(size=(count, 3)) + np.outer(2 * labels - 1, [1, 0, 0])
    return TrainingSet(inputs, labels, np.ones(count), np.arange(count) // 2 % 4)


def test_an_svm_gives_the_true_log_odds():
    svm, _ = fit_svm_with_odds(gaussian_set(), penalty=1)
    assert svm.weights[:, 0] == pytest.approx([2, 0, 0], abs=0.2)
    assert svm.bias == pytest.approx([0], abs=0.15)


def test_the_served_network_is_the_one_that_scikit_learn_fitted(monkeypatch):
    made = []
    monkeypatch.setattr(
        learners, "MLPClassifier", lambda *a, **k: made.append(MLPClassifier(*a, **k)) or made[0]
    )
    examples = gaussian_set(200)
    served = probability(fit_network(examples, 49)(examples.inputs))
    assert served[:, 0] == pytest.approx(made[0].predict_proba(examples.inputs)[:, 1])


def test_out_of_fold_outputs_come_from_models_that_never_saw_the_row():
    def memorise(part):
        return lambda inputs: np.isin(inputs[:, :1], part.inputs[:, 0]).astype(float)

    examples = gaussian_set(40)
    model, held_out = cross_fit(memorise, examples)
    assert model(examples.inputs).all()
    assert not held_out.any()


def test_scores_that_run_backward_count_as_no_evidence():
    examples = gaussian_set(40)
    backward = examples.with_inputs(-examples.inputs[:, :1])
    assert not learners.fit_platt(backward)(backward.inputs).any()


def test_a_network_fitted_to_a_few_scans_is_not_flat():
    network = fit_network(gaussian_set(10), 30)
    assert np.diff(network(np.array([[-1.0, 0, 0], [1, 0, 0]]))[:, 0]) > 1


@pytest.mark.parametrize(
    "fit",
    [
        lambda rows: learners.fit_monotone_logistic(rows, 1),
        lambda rows: learners.fit_monotone_network(rows, 30),
    ],
)
def test_a_monotone_fit_learns_the_true_log_odds_and_ignores_an_input_that_runs_backward(fit):
    examples = gaussian_set()
    examples.inputs[:, 1] -= examples.labels
    model, points = fit(examples), np.array([[0.5, 0, 0], [-0.5, 0, 0], [0.5, 3, 0]])
    assert model(points)[:2, 0] == pytest.approx([1, -1], abs=0.3)
    assert model(points)[2] >= model(points)[0]
