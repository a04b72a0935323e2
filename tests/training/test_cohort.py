import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.training.cohort import balancing_weights, deal_folds, plain_set
from tests.cohorts import made_up_cohort


@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=1), st.integers(2, 6)
)
def test_a_patient_is_in_one_fold(rows, count):
    patients, strata = np.array(rows).T
    folds = deal_folds(patients, strata, count)
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients))


def test_a_rare_stratum_is_spread_over_the_folds():
    strata = np.array(["common"] * 37 + ["rare"] * 4)
    assert sorted(deal_folds(np.arange(41).astype(str), strata, 4)[37:]) == [0, 1, 2, 3]


def test_weights_even_out_classes_and_nearly_even_out_sites():
    sites = np.repeat(["big", "big", "small", "small"], [900, 100, 100, 300])
    labels = np.repeat([False, True, False, True], [900, 100, 100, 300])
    weights = balancing_weights(sites, labels)
    assert weights[labels].sum() == pytest.approx(700)
    assert weights[~labels].sum() == pytest.approx(700)
    assert np.average(labels[:1000], weights=weights[:1000]) == pytest.approx(0.5, abs=0.05)


def test_a_plain_set_evens_the_classes_and_keeps_a_patient_in_one_fold():
    cohort = made_up_cohort()
    dr = cohort.diagnoses == "dr"
    examples = plain_set(cohort, dr)
    assert examples.weights[dr].sum() == pytest.approx(examples.weights[~dr].sum())
    assert (examples.folds[::2] == examples.folds[1::2]).all()
    assert set(examples.folds[dr]) == {0, 1, 2, 3}
