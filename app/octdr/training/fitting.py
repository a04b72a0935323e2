"""Fits a whole classifier, limits included, on the scans that it is given and no others.

Each stage learns from the out-of-fold output of the one before.
"""

from dataclasses import astuple, replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification import features as blocks
from octdr.classification.classifier import Classifier, Differential, Grader
from octdr.classification.features import Features, has_block, layer_blocks, matrix
from octdr.classification.models import (
    BlockModel,
    LayerStack,
    Linear,
    Scaler,
    TanhNetworks,
    probability,
)
from octdr.findings import LIMIT_RANGES, Limits
from octdr.markers import Marker
from octdr.options import Method
from octdr.training import learners
from octdr.training.cohort import (
    MIN_PATIENTS,
    Cohort,
    TrainingSet,
    balancing_weights,
    plain_set,
    require_both_classes,
    training_set,
)
from octdr.training.learners import (
    cross_fit,
    fit_monotone_logistic,
    fit_monotone_network,
    fit_scaler,
)
from octdr.training.manifest import Diagnosis
from octdr.training.papers import GLOBAL_UNITS, LAYER_UNITS, fit_deep_fusion, fit_encoders

EVEN_ODDS = 0.5
DR_FALSE_ALARMS = 0.05
OTHER_FALSE_ALARMS = 0.03
FINDING_FALSE_ALARMS = 0.005
"""The shares of healthy training scans that each test refers. Each finding is a test. The first
two count the altered copies too, which are referred more often than the scans themselves."""
OTHER_PRIOR = 1.0
"""In log-odds. Where a referred scan could be either, it is not given the name of DR."""
THRESHOLD_RANGE = (0.1, EVEN_ODDS)
"""An eye that more likely has DR than not is always referred."""
RETINA_PENALTY = 6000.0
LESION_PENALTY = 10.0
DIFFERENTIAL_PENALTY = 300.0
GRADER_PENALTY = 100.0
WEIGHT_PENALTY = 0.4
"""For each training scan."""
MISNAMED_DR = 0.01
PATIENTS_TO_REPLACE = 100
"""With fewer of a kind, a site keeps the part that an earlier bundle learned from that kind."""
LESIONS = [name for name in blocks.RETINA if name.endswith(".extent")]
WHOLE_RETINA = blocks.PAPER + [name for name in blocks.RETINA if name not in LESIONS]

Branch = tuple[BlockModel, Floats]
"""A model, and its out-of-fold log-odds for each row."""

MARKER_PENALTY = 100.0
HEALTHY_LIMIT = 2.0
"""Deviations from healthy past which a marker is simply abnormal. The lesions' own branch is
what counts a large cyst for more than a ripple."""


def fit_classifier(
    cohort: Cohort, method: Method = Method.DEFAULT, base: Classifier | None = None
) -> Classifier:
    """`base` supplies the parts that these scans are too few to refit."""
    require_both_classes(cohort, MIN_PATIENTS)
    cohort = cohort.rows(cohort.fittable & cohort.gradable)
    examples = training_set(cohort, Diagnosis.DR, Diagnosis.NO_DR)
    stack, stack_odds = fit_stack(examples, paper_only=method is not Method.DEFAULT)
    limits = fit_limits(cohort.features[cohort.diagnoses == Diagnosis.NO_DR, 0])
    alone = Linear(np.ones((1, 1)), np.zeros(1))
    fitted = Classifier(stack, alone, EVEN_ODDS, limits, trained_on=cohort.short_digests)
    if method is Method.PAPER_2021:
        return replace(fitted, grader=fit_grader(cohort))
    if method is Method.PAPER_2018:
        return _with_autoencoders(fitted, cohort, examples)

    retina, lesions = (
        fit_against_healthy(examples, WHOLE_RETINA, RETINA_PENALTY),
        _fit_lesions(examples),
    )
    appearance = _appearance(examples, dr=1, other=0)
    weights, odds = _weigh([stack_odds, retina[1], lesions[1]], appearance, examples)
    fitted = replace(
        fitted,
        weights=weights,
        threshold=screening_threshold(odds[~examples.labels]),
        retina=retina[0],
        lesions=lesions[0],
        appearance=appearance[0] if appearance else None,
        differential=fit_differential(cohort),
        grader=fit_grader(cohort),
    )
    return _with_kept_parts(fitted, base, cohort) if base else fitted


def _with_kept_parts(fitted: Classifier, base: Classifier, cohort: Cohort) -> Classifier:
    def too_few(diagnosis: Diagnosis) -> bool:
        return cohort.patient_count(cohort.diagnoses == diagnosis) < PATIENTS_TO_REPLACE

    other = base.differential if too_few(Diagnosis.OTHER) else None
    if other:  # It never saw this site's kind of DR, and must not take that for another disease.
        odds = other.not_dr(cohort.features[cohort.diagnoses == Diagnosis.DR, 0])
        excess = max(float(np.quantile(odds, 1 - MISNAMED_DR)), 0)
        other = replace(other, not_dr=other.not_dr.shifted(-excess))
    return replace(
        fitted,
        limits=base.limits if too_few(Diagnosis.NO_DR) else fitted.limits,
        differential=other or fitted.differential,
        grader=fitted.grader or base.grader,
        trained_on=sorted({*fitted.trained_on, *base.trained_on}),
    )


def _with_autoencoders(fitted: Classifier, cohort: Cohort, examples: TrainingSet) -> Classifier:
    """The stack then has no weight, and only gives each layer its probability."""
    encoders, labels = fit_encoders(examples.inputs), gradable_labels(cohort)
    graded = cohort.rows(np.isin(cohort.grades, labels))
    stages = [
        fit_deep_fusion(encoders, plain_set(graded, graded.grades == label))
        for label in labels * (len(labels) > 1)
    ]
    return replace(
        fitted,
        weights=Linear(np.array([[0.0], [1.0]]), np.zeros(1)),
        autoencoders=fit_deep_fusion(encoders, examples),
        grader=Grader(labels, autoencoders=stages) if stages else None,
    )


def screening_threshold(healthy_log_odds: Floats) -> float:
    threshold = float(np.quantile(probability(healthy_log_odds), 1 - DR_FALSE_ALARMS))
    return round(float(np.clip(threshold, *THRESHOLD_RANGE)), 4)


def fit_limits(healthy: Features) -> Limits:
    codes = [code for code in LIMIT_RANGES if has_block(healthy, code)]
    sizes = np.quantile(matrix(healthy, codes), 1 - FINDING_FALSE_ALARMS, axis=0)
    return Limits(list(codes), sizes.clip(*np.array([LIMIT_RANGES[code] for code in codes]).T))


def fit_differential(cohort: Cohort) -> Differential | None:
    # One B-scan cannot tell an occlusion from DR, so it must not teach that oedema is not DR.
    distinct = cohort.rows(~cohort.occlusions)
    if distinct.patient_count(distinct.diagnoses == Diagnosis.OTHER) < MIN_PATIENTS:
        return None
    against_health = training_set(cohort, Diagnosis.OTHER, Diagnosis.NO_DR)
    not_healthy, odds = _fit_other(against_health, blocks.PAPER + blocks.RETINA, dr=0)
    alarm = max(float(np.quantile(odds[~against_health.labels], 1 - OTHER_FALSE_ALARMS)), -1)
    # Without the papers' markers, whose texture would tell it the scanner.
    against_dr = training_set(distinct, Diagnosis.OTHER, Diagnosis.DR)
    not_dr, _ = _fit_other(against_dr, blocks.RETINA, dr=-1)
    return Differential(not_healthy.shifted(-alarm), not_dr.shifted(OTHER_PRIOR))


def gradable_labels(cohort: Cohort) -> list[str]:
    """The grades that enough patients have."""
    names = sorted(set(cohort.grades.tolist()) - {""})
    return [name for name in names if cohort.patient_count(cohort.grades == name) >= MIN_PATIENTS]


def fit_grader(cohort: Cohort) -> Grader | None:
    """A logistic model of the whole-retina markers. With fewer than two grades there is none."""
    labels = gradable_labels(cohort)
    if len(labels) < 2:
        return None
    graded = cohort.rows(np.isin(cohort.grades, labels))
    inputs = matrix(graded.features[:, 0], blocks.RETINA)
    scaler, logistic = fit_scaler(inputs), LogisticRegression(C=1 / GRADER_PENALTY, max_iter=500)
    logistic.fit(scaler(inputs), graded.grades, balancing_weights(graded.sites, graded.grades))
    # With two classes scikit-learn stores the second one's score alone; the first's is 0.
    missing = len(labels) - len(logistic.intercept_)
    slopes, biases = np.pad(logistic.coef_.T, ((0, 0), (missing, 0))), logistic.intercept_
    scores = Linear(slopes, np.pad(biases, (missing, 0)))
    return Grader(labels, BlockModel(blocks.RETINA, scaler, scores))


def _fit_lesions(examples: TrainingSet) -> Branch:
    """Unclipped and never negative: the larger a cyst or an exudate, the more it counts."""
    inputs = matrix(examples.inputs, blocks.DR_LESIONS)
    scaler = fit_scaler(inputs, limit=np.inf)
    linear, held_out = cross_fit(
        lambda part: fit_monotone_logistic(part, LESION_PENALTY),
        examples.with_inputs(scaler(inputs)),
    )
    return BlockModel(blocks.DR_LESIONS, scaler, linear), held_out


def _appearance(examples: TrainingSet, dr: float, other: float) -> Branch | None:
    """A mix of the image network's log-odds, which are out of fold already."""
    if not has_block(examples.inputs, blocks.APPEARANCE_DR):
        return None
    unscaled = Scaler(np.zeros(2), np.ones(2), np.inf)
    mix = Linear(np.array([[dr], [other]], float), np.zeros(1))
    model = BlockModel([blocks.APPEARANCE_DR, blocks.APPEARANCE_OTHER], unscaled, mix)
    # A site's disease may be one that the network cannot see, and it then gets little say.
    platt = learners.fit_platt(examples.with_inputs(model(examples.inputs)))
    model = replace(model, linear=Linear(mix.weights @ platt.weights, platt.bias))
    return model, model(examples.inputs)


def _fit_other(examples: TrainingSet, names: list[str], dr: float) -> Branch:
    """An SVM for other diseases, added to the image network's word if there is one."""
    scaler = fit_scaler(matrix(examples.inputs, names))
    svm, svm_odds = learners.fit_block_svm(examples, names, scaler, DIFFERENTIAL_PENALTY)
    appearance = _appearance(examples, dr, other=1)
    mix, odds = _weigh([svm_odds], appearance, examples)
    each = learners.side_by_side([svm, appearance[0]] if appearance else [svm])
    return replace(
        each, linear=Linear(each.linear.weights @ mix.weights, mix(each.linear.bias))
    ), odds


def _weigh(
    marker_odds: list[Floats], appearance: Branch | None, examples: TrainingSet
) -> tuple[Linear, Floats]:
    """The branches' weights, and their sum for each row.

    The branches agree too closely for a few dozen patients to rank them. So the weights are held
    near a plain average: half for the image network, and half shared among the rest.
    """
    prior, odds = np.full(len(marker_odds), 1 / len(marker_odds)), np.hstack(marker_odds)
    if appearance:
        prior, odds = np.append(prior, 1) / 2, np.hstack([odds, appearance[1]])
    penalty = WEIGHT_PENALTY * float(examples.weights.sum())
    weights = fit_monotone_logistic(examples.with_inputs(odds), penalty, prior)
    return weights, weights(odds)


def fit_stack(examples: TrainingSet, paper_only: bool = False) -> tuple[LayerStack, Floats]:
    """The stack, and each row's out-of-fold calibrated log-odds."""
    blocks = 1 if paper_only else None
    svms, marker_odds = zip(
        *(
            fit_against_healthy(examples, layer_blocks(layer, marker)[:blocks], MARKER_PENALTY)
            for layer in Layer
            for marker in Marker
        ),
        strict=True,
    )
    networks, layer_odds = zip(
        *(
            cross_fit(partial(fit_monotone_network, units=LAYER_UNITS), examples.with_inputs(odds))
            for odds in np.hsplit(np.hstack(marker_odds), len(Layer))
        ),
        strict=True,
    )
    top, scores = cross_fit(
        partial(fit_monotone_network, units=GLOBAL_UNITS),
        examples.with_inputs(np.hstack(layer_odds)),
    )
    calibration = learners.fit_platt(examples.with_inputs(scores))
    layers = TanhNetworks(*map(np.concatenate, zip(*map(astuple, networks), strict=True)))
    return LayerStack(learners.side_by_side(svms), layers, top, calibration), calibration(scores)


def fit_against_healthy(
    examples: TrainingSet, names: list[str], penalty: float
) -> tuple[BlockModel, Floats]:
    """An SVM on the scale of the healthy rows' spread, where oedema cannot drown early change."""
    scaler = learners.fit_scaler(matrix(examples.inputs, names)[~examples.labels], HEALTHY_LIMIT)
    return learners.fit_block_svm(examples, names, scaler, penalty)
