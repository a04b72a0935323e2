"""Adapts a classifier to one scanner by moving its thresholds. Nothing else is refitted."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from octdr.arrays import Floats
from octdr.classification import Classifier, Verdict
from octdr.classification.features import matrix, sign_sizes
from octdr.errors import DatasetError
from octdr.findings import LIMIT_RANGES, Limits
from octdr.result import FindingCode
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis

MIN_HEALTHY_PATIENTS = 15
MIN_HEALTHY_SCANS = 25
SPECIFICITY = 0.95
"""Aimed at by the classifier, among the healthy scans that have no finding."""
MAX_DEVIATIONS = 2.3
"""From the median healthy scan, so that one or two mislabelled ones cannot set the threshold."""
SLACK = 1e-3
KEPT_REFERRALS = 0.9
"""Of the site's diseased scans that the bundle referred, the share that must stay referred."""
MAX_THRESHOLD = 0.98
MAX_DISEASED_SHARE = 0.4


def require_healthy(classifier: Classifier, cohort: Cohort) -> None:
    healthy = _usable(cohort, Diagnosis.NO_DR)
    patients = len(set(healthy.patients))
    if len(healthy) < MIN_HEALTHY_SCANS or patients < MIN_HEALTHY_PATIENTS:
        raise DatasetError(
            f"This needs about 30 healthy eyes: at least {MIN_HEALTHY_SCANS} gradable no_dr scans "
            f"of {MIN_HEALTHY_PATIENTS} patients. There are {len(healthy)} of {patients}."
        )
    plain = [bool(Limits.highest().exceeded(sign_sizes(f), False)) for f in healthy.features[:, 0]]
    sure = [verdict.margin > _headroom(classifier) for verdict in _verdicts(classifier, healthy)]
    if (diseased := int(np.logical_or(plain, sure).sum())) > MAX_DISEASED_SHARE * len(healthy):
        raise DatasetError(
            f"{diseased} of the {len(healthy)} no_dr scans show disease, so calibrating on them "
            "would hide it. Check their labels: octdr evaluate lists them with their pictures."
        )


def calibrate(classifier: Classifier, cohort: Cohort) -> Classifier:
    """Limits and thresholds only rise, and no limit passes the highest of its range."""
    healthy, limits = _usable(cohort, Diagnosis.NO_DR), classifier.limits
    codes = [code for code in limits.codes if code in sign_sizes(healthy.features[0, 0])]
    sizes = np.quantile(matrix(healthy.features[:, 0], codes), 0.98, axis=0, method="higher")
    # Just past the healthy scan that sets it, which would otherwise keep its finding.
    raised = dict(zip(codes, 1.01 * sizes, strict=True))
    wanted = np.maximum(limits.sizes, [raised.get(code, 0) for code in limits.codes])
    highest = [LIMIT_RANGES[FindingCode(code)][1] for code in limits.codes]
    classifier = replace(classifier, limits=Limits(limits.codes, np.minimum(wanted, highest)))

    shift, margins = 0.0, _margins(classifier, healthy)
    # A scan that even the highest threshold refers is diseased, whatever its label.
    if (margins := margins[margins < _headroom(classifier)]).size:
        # The rank at which a new eye, and not one of these, passes at the stated rate.
        patients = len(set(healthy.patients))
        level = min(SPECIFICITY * (patients + 1) / patients, 1)
        middle, shoulder, top = np.quantile(margins, [0.5, 0.84, level])
        shift = float(min(top, middle + MAX_DEVIATIONS * (shoulder - middle))) + SLACK
    for diagnosis in (Diagnosis.DR, Diagnosis.OTHER):
        diseased = _margins(classifier, _usable(cohort, diagnosis))
        if (referred := diseased[diseased >= 0]).size:
            shift = min(
                shift,
                float(np.quantile(referred.clip(max=99), 1 - KEPT_REFERRALS, method="lower"))
                - SLACK,
            )
    shift = max(min(shift, _headroom(classifier)), 0)
    if differential := classifier.differential:
        differential = replace(differential, not_healthy=differential.not_healthy.shifted(-shift))
    threshold = round(float(expit(logit(classifier.threshold) + shift)), 4)
    return replace(classifier, threshold=threshold, differential=differential)


def _headroom(classifier: Classifier) -> float:
    """How far the thresholds may rise, in log-odds."""
    return float(logit(MAX_THRESHOLD) - logit(classifier.threshold))


def _usable(cohort: Cohort, diagnosis: Diagnosis) -> Cohort:
    return cohort.rows(cohort.gradable & (cohort.diagnoses == diagnosis))


def _verdicts(classifier: Classifier, cohort: Cohort) -> list[Verdict]:
    return [classifier.judge(features, {}) for features in cohort.features[:, 0]]


def _margins(classifier: Classifier, cohort: Cohort) -> Floats:
    """Infinite for a scan with a finding, which is referred at any threshold."""
    found = [bool(classifier.limits.exceeded(sign_sizes(f), False)) for f in cohort.features[:, 0]]
    return np.where(found, np.inf, [verdict.margin for verdict in _verdicts(classifier, cohort)])
