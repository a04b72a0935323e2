import pytest

from octdr.errors import DatasetError
from octdr.evaluation.groups import dr_groups, require_pools
from tests.cohorts import made_up_cohort


def test_a_pool_holds_the_dr_and_healthy_scans_of_its_sites():
    cohort = made_up_cohort()
    pooled = cohort.rows(dr_groups(cohort, ["A*"])["sites A*"])
    assert (set(pooled.sites), set(pooled.diagnoses), len(pooled)) == ({"a"}, {"dr", "no_dr"}, 32)


def test_a_pool_that_matches_no_site_is_named():
    with pytest.raises(DatasetError, match="'sooth-\\*' matches no site"):
        require_pools(["North*", "sooth-*"], {"north", "south-1"})
