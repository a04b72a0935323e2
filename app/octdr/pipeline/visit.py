"""One patient's scans, sorted by eye, with one verdict for each eye and one for the visit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

from octdr.errors import DifferentPatientsError, InputError, InvalidParameterError, MissingFileError
from octdr.options import Laterality, Options
from octdr.pipeline.change import compare
from octdr.pipeline.diagnosis import Pipeline
from octdr.pipeline.examination import Examination
from octdr.reading.patient import Patient
from octdr.result import Change, Eye, Outcome, Priority, QualityIssue, Visit

EYES: tuple[Laterality, ...] = ("R", "L")
_OF_AN_EYE = (Outcome.DR, Outcome.OTHER_ABNORMALITY, Outcome.NO_DR, Outcome.UNGRADABLE)
"""The first that any scan has decides, so a good retake makes up for a bad scan."""
_OF_A_VISIT = (Outcome.DR, Outcome.OTHER_ABNORMALITY, Outcome.UNGRADABLE, Outcome.NO_DR)
"""Likewise, but a healthy eye does not make up for one that was not graded."""
REPLACES = QualityIssue(
    code="replaces_report",
    advice="This report replaces every earlier octdr report of this visit. Disregard any copy.",
)


@dataclass(frozen=True)
class EyeExamination:
    laterality: Laterality | None
    scans: list[Examination] = field(repr=False)
    priors: list[Examination] = field(repr=False)

    @cached_property
    def change(self) -> Change | None:
        return compare(self.scans, self.priors) if self.priors else None

    @cached_property
    def result(self) -> Eye:
        outcome = min((scan.outcome for scan in self.scans), key=_OF_AN_EYE.index)
        return Eye(
            laterality=self.laterality,
            outcome=outcome,
            refer=outcome.refer,
            priority=_highest([scan.priority for scan in self.scans]),
            scans=[scan.result for scan in self.scans],
            change=self.change,
        )


@dataclass(frozen=True)
class VisitExamination:
    id: str
    eyes: list[EyeExamination]
    """The right, the left, then one for each scan whose eye is unknown."""
    notes: list[QualityIssue]
    unexamined: int = 0

    @cached_property
    def result(self) -> Visit:
        eyes = [eye.result for eye in self.eyes]
        unknown = [Outcome.UNGRADABLE] if self.unexamined else []
        outcome = min([*unknown, *(eye.outcome for eye in eyes)], key=_OF_A_VISIT.index)
        return Visit(
            id=self.id,
            outcome=outcome,
            refer=outcome.refer,
            priority=_highest([eye.priority for eye in eyes]),
            eyes=eyes,
            notes=self.notes,
            unexamined=self.unexamined,
        )


def examine_visit(
    pipeline: Pipeline,
    files: Iterable[bytes],
    priors: Iterable[bytes],
    options: Options,
    id: str | None = None,
    stated: Mapping[str, Options] | None = None,
    unexamined: int = 0,
    replaces: bool = False,
) -> VisitExamination:
    """`options` apply to every file, but for what is `stated` of one, such as `file.2`. Each file
    is taken from its iterable when its turn comes.
    """
    own = {name: each.model_dump(exclude_unset=True) for name, each in (stated or {}).items()}
    id, patients = id or str(uuid4()), list[Patient]()

    def examine(name: str, sent: Iterable[bytes]) -> Iterator[Examination]:
        for number, data in enumerate(sent, 1):
            try:
                its = options.model_copy(update=own.pop(f"{name}.{number}", None))
                examination = pipeline.examine(data, its, f"{id}/{name}/{number}")
                patients.append(patient := Patient.of(examination.scan))
                if any(patient.differs_from(other) for other in patients):
                    raise DifferentPatientsError(
                        "Its patient is not that of the files before it. Send one patient's scans."
                    )
            except InputError as error:
                error.args = (f"`{name}` {number}: {error}",)
                raise
            yield examination

    if not (today := list(examine("file", files))):
        raise MissingFileError("A visit needs at least one of today's scans, as `file`.")
    earlier = list(examine("prior", priors))
    if own:
        raise InvalidParameterError(f"`{min(own)}`: There is no such file. They count from 1.")
    eyes = [
        EyeExamination(side, scans, _of_eye(earlier, side))
        for side in EYES
        if (scans := _of_eye(today, side))
    ]
    eyes += [EyeExamination(None, [scan], []) for scan in _of_eye(today, None)]
    notes = list(_notes(eyes, len(earlier), patients, unexamined))
    return VisitExamination(id, eyes, [REPLACES, *notes] if replaces else notes, unexamined)


def _of_eye(scans: Sequence[Examination], side: Laterality | None) -> list[Examination]:
    return [scan for scan in scans if scan.scan.info.laterality == side]


def _highest(priorities: Sequence[Priority | None]) -> Priority | None:
    return next((priority for priority in Priority if priority in priorities), None)


def _notes(
    eyes: Sequence[EyeExamination], priors: int, patients: Sequence[Patient], unexamined: int
) -> Iterator[QualityIssue]:
    if unexamined:
        yield QualityIssue(
            code="scans_unexamined",
            advice=f"{unexamined} scan(s) of this visit could not be examined, and may show "
            "disease. Export them again, or have a clinician read them.",
        )
    sides = [eye.laterality for eye in eyes]
    if None in sides:
        yield QualityIssue(
            code="eye_unknown",
            advice="A scan that does not state its eye is listed apart, and compared with nothing.",
        )
    elif len(sides) == 1:
        yield QualityIssue(code="one_eye", advice="The outcome is of one eye: scan the other too.")
    if unused := priors - sum(len(eye.priors) for eye in eyes):
        yield QualityIssue(
            code="prior_unused",
            advice=f"{unused} earlier scan(s) were not used: they name no eye scanned today.",
        )
    if not all(patient.is_known_to_be(patients[0]) for patient in patients[1:]):
        yield QualityIssue(
            code="patient_unconfirmed",
            advice="Not every file names the patient. Check that all are of one person.",
        )
