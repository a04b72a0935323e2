"""Adds up the branches of evidence, and gives one verdict with its reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_expit, softmax

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.features import BIAS, Features, has_block, matrix, sign_sizes
from octdr.classification.models import (
    BlockModel,
    DeepFusion,
    LayerStack,
    Linear,
    StackOdds,
    probability,
)
from octdr.findings import FLUID, Limits
from octdr.markers import MARKER_VERSION
from octdr.result import FindingCode, Grade, Outcome, Reason

DR_FINDINGS = {FindingCode.INTRARETINAL_FLUID, FindingCode.HYPERREFLECTIVE_FOCI}
WITHOUT_OEDEMA = "dr_without_oedema"

Findings = Mapping[FindingCode, float]
"""Each as a multiple of its limit."""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reasons: list[Reason]
    dr_probability: float
    margin: float
    """In log-odds, how far DR or other disease, whichever is higher, is past its threshold."""
    stack_probability: float
    layer_probabilities: Floats
    marker_probabilities: Floats
    """(layers, markers)"""
    grade: Grade | None


@dataclass(frozen=True)
class Range:
    """Where each marker lies for nearly all scans of DR."""

    names: list[str]
    low: Floats
    high: Floats
    max_excess: float
    """How far a scan's markers may lie outside, in all, in widths of their ranges."""

    def excludes(self, features: Features) -> bool:
        markers = matrix(features, self.names)
        outside = np.maximum(np.maximum(self.low - markers, markers - self.high), 0)
        return bool((outside / (self.high - self.low + 1e-3)).sum() > self.max_excess)


@dataclass(frozen=True)
class Differential:
    """Tells other diseases from health and from DR. Thresholds are folded in: above 0 is yes."""

    not_healthy: BlockModel
    not_dr: BlockModel
    convincing_dr: float = 0
    """Below this probability of DR, a retina that `not_healthy` refers has another disease."""
    dr_range: Range | None = None

    def is_unlike_dr(self, features: Features) -> bool:
        out_of_range = self.dr_range is not None and self.dr_range.excludes(features)
        return out_of_range or self.not_dr(features).item() > 0


@dataclass(frozen=True)
class Grader:
    labels: list[str]
    """The grades that the training manifest used."""
    scores: BlockModel | None = None
    autoencoders: list[DeepFusion] = field(default_factory=list)
    """In place of `scores`, the 2018 paper's second stage: each grade against the rest."""

    def __call__(self, features: Features) -> Floats:
        """(scans, grades): probabilities."""
        if self.scores:
            return np.asarray(softmax(self.scores(features), axis=-1))
        odds = np.hstack([grade(features) for grade in self.autoencoders])
        return np.asarray(softmax(log_expit(odds), axis=-1))


@dataclass(frozen=True)
class Classifier:
    """Parts that the training data could not fit are None."""

    stack: LayerStack
    weights: Linear
    """Over the stack, then `branches`. None is negative: no evidence can count against DR."""
    threshold: float
    limits: Limits
    retina: BlockModel | None = None
    lesions: BlockModel | None = None
    appearance: BlockModel | None = None
    autoencoders: DeepFusion | None = None
    differential: Differential | None = None
    grader: Grader | None = None
    marker_version: int = MARKER_VERSION
    trained_on: list[str] = field(default_factory=list)
    """The start of the SHA-256 of each file that it was fitted to."""

    @property
    def branches(self) -> list[BlockModel | DeepFusion]:
        every = (self.retina, self.lesions, self.appearance, self.autoencoders)
        return [branch for branch in every if branch]

    def findings(self, features: Features, gradable: bool = True) -> dict[FindingCode, float]:
        """The signs that count on one frame, each as a multiple of its limit."""
        return self.limits.exceeded(sign_sizes(features), doubt=not gradable)

    def judge_frame(self, features: Features, gradable: bool) -> Verdict | None:
        """Of a B-scan by itself, whether it is served or held out in a fold.

        None if it is of poor quality or obscured, and shows no plain disease.
        """
        findings = self.findings(features, gradable)
        return self.judge_unless_obscured(features, findings) if gradable or findings else None

    def judge_unless_obscured(
        self, features: Features, findings: Findings, is_outer: bool = False
    ) -> Verdict | None:
        """None if the frame may have passed as healthy only because of what was hidden."""
        verdict = self.judge(features, findings, is_outer)
        bias = features[BIAS].item() if has_block(features, BIAS) else 0
        narrowly_healthy = verdict.outcome is Outcome.NO_DR and bias > max(-verdict.margin, 0)
        return None if narrowly_healthy else verdict

    def judge(self, features: Features, findings: Findings, is_outer: bool = False) -> Verdict:
        """Any finding refers the scan. `is_outer` is for a volume's frame away from the fovea."""
        features = features.reshape(1)
        stack = self.stack(features)
        odds = np.hstack([stack.overall, *(branch(features) for branch in self.branches)])
        log_odds = self.weights(odds).item()
        dr_probability = float(probability(np.array(log_odds)))
        other = self.differential.not_healthy(features).item() if self.differential else -np.inf
        outcome = self._outcome(features, dr_probability, other > 0, findings, is_outer)
        reasons: list[Reason] = [*sorted(findings, key=lambda code: -findings[code])]
        reasons += self._learned_reasons(stack, odds[0], dr_probability, other > 0)
        return Verdict(
            outcome=outcome,
            reasons=reasons,
            dr_probability=dr_probability,
            margin=max(log_odds - np.log(self.threshold / (1 - self.threshold) + 1e-9), other),
            stack_probability=probability(stack.overall).item(),
            layer_probabilities=probability(stack.layers[0]),
            marker_probabilities=probability(stack.markers).reshape(len(Layer), -1),
            grade=self._grade(features, findings, is_outer) if outcome is Outcome.DR else None,
        )

    def _outcome(
        self,
        features: Features,
        dr_probability: float,
        other: bool,
        findings: Findings,
        is_outer: bool,
    ) -> Outcome:
        like_dr = dr_probability >= self.threshold or not DR_FINDINGS.isdisjoint(findings)
        if not like_dr:
            return Outcome.OTHER_ABNORMALITY if other or findings else Outcome.NO_DR
        # The differential learned from scans through the fovea, and takes oedema far from it for
        # another disease. There the whole volume's findings give the name, if they all agree.
        specific = findings.keys() - {FindingCode.THICKENING}
        if is_outer and specific and specific <= DR_FINDINGS:
            return Outcome.DR
        if self.differential and (
            (other and dr_probability < self.differential.convincing_dr)
            or self.differential.is_unlike_dr(features)
        ):
            return Outcome.OTHER_ABNORMALITY
        return Outcome.DR

    def _learned_reasons(
        self, stack: StackOdds, odds: Floats, dr_probability: float, other: bool
    ) -> list[Reason]:
        """`layers` only if the stack and a layer of it say so; `appearance` is everything else."""
        if dr_probability < self.threshold:
            return ["appearance"] if other else []
        shares = odds * self.weights.weights[:, 0]
        layers = shares[0] if stack.layers.max() > 0 else 0
        strengths: dict[Reason, float] = {"layers": layers, "appearance": shares[1:].sum()}
        ranked = sorted(strengths, key=lambda reason: -strengths[reason])
        return [reason for reason in ranked if strengths[reason] > 0] or ["appearance"]

    def _grade(self, features: Features, findings: Findings, is_outer: bool) -> Grade | None:
        if self.grader is None:
            return None
        labels, chances = self.grader.labels, self.grader(features)[0]
        probabilities = dict(zip(labels, chances.round(4).tolist(), strict=True))
        label = labels[np.argmax(chances)]
        if is_outer and label == WITHOUT_OEDEMA and not FLUID.isdisjoint(findings):
            return None  # The grader too learned from scans through the fovea.
        return Grade(label=label, probabilities=probabilities)
