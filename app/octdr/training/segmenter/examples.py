"""Turns simulated, grafted and real scans into batches of inputs and targets for both networks."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary, ColumnKind
from octdr.arrays import Floats, Ints, Pixels
from octdr.labelled import UNKNOWN, LabelledScan
from octdr.segmentation.curves import bridge, resample
from octdr.segmentation.window import (
    OVERVIEW_SHAPE,
    PIT_RADIUS_UM,
    REFERENCE_AXIAL_UM,
    REFERENCE_LATERAL_UM,
    STRIP_AXIAL_UM,
    StripLayout,
    Window,
    paired,
    retina_sample,
    spread_over,
    standardise,
)
from octdr.simulation import random_scan
from octdr.simulation.clutter import draw_marks, random_fundus, random_picture
from octdr.simulation.disease import DISEASES, Condition, small_cysts, small_drusen
from octdr.simulation.graft import can_graft, graft
from octdr.simulation.randomness import log_uniform, texture
from octdr.training.segmenter import augment
from octdr.training.segmenter.model_labels import RealScans

PATCH_COLUMNS = 192
VISIBLE_OVERLAY = 0.25
"""Fainter than this share of the tissue's spread, an overlay need not be found."""
OUTLINE = [Boundary.ILM, Boundary.BM]

TRACER_BATCH = 8
LOCATOR_BATCH = 16
BLANKS_IN_BATCH = 2
REUSE = 12
"""Simulating a scan costs more than learning from it, so each gives this many examples."""
TRACER_MIX = (0.26, 0.17, 0.27, 0.12, 0.18)
LOCATOR_MIX = (0.48, 0.02, 0.08, 0.08, 0.34)
"""Shares of simulated, grafted, drawn, healthy and other scans."""
GRAFTS = [small_drusen, small_drusen, small_cysts, small_cysts, DISEASES[Condition.EARLY_DR]]
TURNED_SHARE = 0.12


@dataclass(frozen=True)
class Example:
    """Targets have one value for each two columns of `image`, NaN or `UNKNOWN` if not known."""

    image: Floats
    rows: Floats
    kinds: Ints
    lesions: Pixels | None = None
    estimates: tuple[float, float, float, float] = (np.nan,) * 4
    """The locator's: the fovea's paired column, then each logarithm of `LocatorOutput`."""
    fovea_slack: float = 0
    overlaid: Floats | None = None
    """The tracer's: 1 in each cell that an overlay covers, else 0."""


@dataclass(frozen=True)
class Patch:
    """Where a tracer example will be cut. Patches of like height are batched before cutting."""

    scan: LabelledScan
    window: Window
    ilm: Floats
    bm: Floats

    def heightened(self, height: int, rng: Generator) -> "Patch":
        lift = (height - self.window.height) * rng.uniform(0.6, 1) * self.window.row_step
        return replace(
            self, window=replace(self.window, tops=self.window.tops - lift, height=height)
        )


def random_patch(scan: LabelledScan, rng: Generator) -> Patch:
    """A strip placed about as wrongly as the locator places it."""
    width = scan.pixels.shape[1]
    span = min(PATCH_COLUMNS * log_uniform(rng, 11.5, 25) / scan.lateral_um, 1.05 * width)
    start = np.clip(
        rng.normal(width / 2, width / 3.5) - span / 2, -0.03 * width, 1.03 * width - span
    )
    columns = spread_over(start, start + span, PATCH_COLUMNS)[:: rng.choice([-1, 1])]
    ilm, bm = (resample(bridge(scan.boundaries[index]), columns) for index in OUTLINE)
    row_step = STRIP_AXIAL_UM / scan.axial_um * float(np.exp(rng.normal(0, 0.11)))
    wobble = rng.exponential(1.5) * texture(rng, (1, PATCH_COLUMNS), (1, 70))[0] + rng.normal(0, 3)
    bm = bm + wobble * row_step
    window = StripLayout().window(columns, ilm, bm, row_step)
    if rng.random() < 0.2:
        window = replace(window, tops=window.tops + augment.motion(PATCH_COLUMNS, rng) * row_step)
    return Patch(scan, window, ilm, bm)


def tracer_example(patch: Patch, rng: Generator) -> Example:
    scan, window = patch.scan, patch.window
    ilm, bm = ((curve - window.tops) / window.row_step for curve in (patch.ilm, patch.bm))
    clean = window.sample(scan.pixels)
    if rng.random() < 0.2:
        augment.add_shadows(clean, ilm, rng)
    clean = augment.retone(clean, rng, max_noise=0.8)
    rows, kinds = _targets(scan, window)
    if rng.random() < 0.15:
        kinds[augment.add_wedges(clean, ilm, bm, rng)[::2]] = ColumnKind.NOTHING
    rows[:, kinds > ColumnKind.RETINA] = np.nan
    view, opacity = _overlaid(clean, scan, window, rng, share=0.3)
    if rng.random() < 0.2:
        view = augment.compressed(view, rng)

    tissue = retina_sample(view, window, patch.ilm, patch.bm)
    gain, shift = log_uniform(rng, 0.85, 1.2), rng.normal(0, 0.15)
    image, clean = (standardise(v, tissue) * gain + shift for v in (view, clean))
    cover = paired(opacity)
    visible = (cover > 0.06) & (np.abs(paired(image - clean)) > VISIBLE_OVERLAY)
    overlaid = np.where(visible | (cover < 0.01), visible, np.float32(np.nan))
    lesions = None
    if scan.lesions is not None:
        cells = replace(window, columns=window.paired_columns, tops=window.to_image(np.zeros(1)))
        lesions = cells.sample_labels(scan.lesions)
        lesions[:, (kinds == ColumnKind.NOTHING) | (kinds == ColumnKind.DISC)] = 0
    return Example(image, rows, kinds, lesions, overlaid=overlaid)


def _overlaid(
    view: Floats, scan: LabelledScan, window: Window, rng: Generator, share: float
) -> tuple[Floats, Floats]:
    """The view, with an overlay in a `share` of cases, and that overlay's opacity."""
    if rng.random() > share:
        return view, np.zeros_like(view)
    opacity = window.sample(augment.random_overlay(scan, rng)) / 255
    if rng.random() < 0.1:  # Already inpainted, and so no longer an overlay.
        blurred = cv2.GaussianBlur(view, (0, 0), 1.5)
        return view + np.minimum(3 * opacity, 1) * (blurred - view), np.zeros_like(view)
    if rng.random() < 0.25:  # Translucent, or a hairline in a larger image.
        opacity *= rng.uniform(0.45, 1)
    return augment.with_overlay(view, opacity, rng), opacity


def locator_example(scan: LabelledScan, rng: Generator) -> Example:
    pixels = draw_marks(scan.pixels, rng) if rng.random() < 0.2 else scan.pixels
    window = _random_overview(scan, rng)
    view = augment.retone(window.sample(pixels, rng.choice([0, 0, 30, 255])), rng, max_noise=0.4)
    view, _ = _overlaid(view, scan, window, rng, share=0.15)
    if rng.random() < 0.08:
        view = augment.compressed(view, rng)
    all_rows, kinds = _targets(scan, window)
    rows, height = all_rows[OUTLINE], window.height
    kinds[(kinds == ColumnKind.RETINA) & ((rows[0] < 0) | (rows[1] > height - 1))] = (
        ColumnKind.CUT_OFF
    )
    kinds[(rows[1] < 0) | (rows[0] > height - 1)] = ColumnKind.NOTHING
    if rng.random() < 0.3 and not np.isnan(rows).all(axis=1).any():
        ilm, bm = (np.repeat(bridge(curve), 2) for curve in rows)
        kinds[augment.add_wedges(view, ilm, bm, rng)[::2]] = ColumnKind.NOTHING
    beside = kinds == ColumnKind.NOTHING
    if beside.any() and rng.random() < 0.5:  # A localizer photograph or a panel of buttons.
        view = np.where(np.repeat(beside, 2), other_picture(rng), view)
    rows[:, kinds > ColumnKind.RETINA] = np.nan
    estimates = _estimates(scan, window)

    turn = rng.random()
    if turn < 0.08:
        kinds = np.where(np.isin(kinds, [ColumnKind.DISC, ColumnKind.CUT_OFF]), UNKNOWN, kinds)
        kinds[kinds == ColumnKind.RETINA] = ColumnKind.UPSIDE_DOWN
        return Example(standardise(view, view)[::-1], rows * np.nan, kinds)
    if turn < 0.115:  # On its side, or black on white: neither can be traced as it stands.
        return blank_example(
            np.asarray(cv2.resize(view.T, view.shape[::-1]), float) if turn < 0.105 else 255 - view
        )
    slack = scan.fovea_slack / (2 * window.column_step)
    return Example(standardise(view, view), rows, kinds, None, estimates, slack)


def other_picture(rng: Generator) -> Pixels:
    return (random_fundus if rng.random() < 0.35 else random_picture)(rng, OVERVIEW_SHAPE)


def blank_example(picture: Floats | Pixels) -> Example:
    view, pairs = picture.astype(np.float32), picture.shape[1] // 2
    kinds = np.full(pairs, ColumnKind.NOTHING)
    return Example(standardise(view, view), np.full((len(OUTLINE), pairs), np.nan), kinds)


def _random_overview(scan: LabelledScan, rng: Generator) -> Window:
    (height, width), (rows, count) = scan.pixels.shape, OVERVIEW_SHAPE
    whole, mirror = Window.whole(scan.pixels.shape, OVERVIEW_SHAPE), rng.choice([-1, 1])
    if rng.random() < 0.2:
        return replace(whole, columns=whole.columns[::mirror])
    span = width * rng.choice(
        [1, rng.uniform(0.5, 1), rng.uniform(0.15, 0.55), rng.uniform(1, 1.9)],
        p=[0.32, 0.34, 0.18, 0.16],
    )
    start = (width - span) * rng.beta(0.7, 0.7)
    columns = spread_over(start, start + span, count)[::mirror]
    depth = height * rng.choice([rng.uniform(0.7, 1.1), log_uniform(rng, 0.28, 1.5)])
    middle = np.nanmedian(scan.boundaries[OUTLINE])
    top = middle - depth * rng.choice(
        [rng.uniform(0.2, 0.75), rng.uniform(-0.03, 1.03)], p=[0.8, 0.2]
    )
    if depth < height and rng.random() < 0.5:
        top = np.clip(top, 0, height - depth)
    across = np.linspace(-1, 1, count)
    bend = (
        depth * rng.exponential(0.05) * (rng.normal() * across + rng.normal(0.3, 0.7) * across**2)
    )
    if rng.random() < 0.15:
        bend += augment.motion(4 * count, rng)[::4] * STRIP_AXIAL_UM / scan.axial_um
    return Window(columns, top + bend, depth / rows, rows)


def _targets(scan: LabelledScan, window: Window) -> tuple[Floats, Ints]:
    columns, last = window.paired_columns, scan.pixels.shape[1] - 1
    kinds = scan.column_kinds[np.clip(np.rint(columns), 0, last).astype(int)]
    kinds[(columns < -1) | (columns > last + 1)] = ColumnKind.NOTHING
    return window.from_image(resample(scan.boundaries, columns)), kinds


def _estimates(scan: LabelledScan, window: Window) -> tuple[float, float, float, float]:
    columns = window.paired_columns
    fovea = (scan.fovea_column - columns[0]) / (columns[1] - columns[0])
    in_view = not (fovea < 0 or fovea > len(columns) - 1)
    beyond_um = 0 if in_view else np.abs(columns - scan.fovea_column).min() * scan.lateral_um
    if scan.fovea_slack and not in_view:
        fovea = beyond_um = np.nan
    return (
        # A fovea beyond the view is placed on its edge, which the quality gate then refuses.
        np.nan if scan.fovea_offset_um > 1500 else np.clip(fovea, 0, len(columns) - 1.01),
        np.log(window.row_step * scan.axial_um / REFERENCE_AXIAL_UM),
        np.log(window.column_step * scan.lateral_um / REFERENCE_LATERAL_UM),
        np.log1p(np.hypot(scan.fovea_offset_um, beyond_um) / PIT_RADIUS_UM),
    )


def tracer_batches(real: RealScans, rng: Generator) -> Iterator[list[Example]]:
    """A batch has one height, so patches are sorted first to spend little on empty rows."""
    scans = _scan_stream(real, TRACER_MIX, rng)
    while True:
        patches = [random_patch(next(scans), rng) for _ in range(4 * TRACER_BATCH)]
        patches.sort(key=lambda patch: patch.window.height)
        for start in rng.permutation(range(0, len(patches), TRACER_BATCH)):
            group = patches[start : start + TRACER_BATCH]
            height = group[-1].window.height
            yield [tracer_example(patch.heightened(height, rng), rng) for patch in group]


def locator_batches(real: RealScans, rng: Generator) -> Iterator[list[Example]]:
    scans = _scan_stream(real, LOCATOR_MIX, rng)
    while True:
        pictures = [other_picture(rng) for _ in range(BLANKS_IN_BATCH)]
        yield [blank_example(picture) for picture in pictures] + [
            locator_example(next(scans), rng) for _ in range(LOCATOR_BATCH - len(pictures))
        ]


def _scan_stream(real: RealScans, mix: Sequence[float], rng: Generator) -> Iterator[LabelledScan]:
    hosts = [scan for scan in real.healthy if can_graft(scan)]
    makers = [
        lambda: _simulate(rng),
        lambda: graft(hosts[rng.integers(len(hosts))], GRAFTS[rng.integers(len(GRAFTS))], rng),
    ]
    made = [deque[LabelledScan](maxlen=400) for _ in makers]
    sources = (*made, real.drawn, real.healthy, real.others)
    shares = np.array(mix) * [True, bool(hosts), *map(bool, sources[len(made) :])]
    while True:
        kind = rng.choice(len(sources), p=shares / shares.sum())
        if kind < len(made) and rng.random() < max(1 / REUSE, 1 - len(made[kind]) / 100):
            made[kind].append(makers[kind]())
        scan = sources[kind][int(rng.integers(len(sources[kind])))]
        if _is_outlined(scan) and rng.random() < TURNED_SHARE:
            scan = augment.turned(scan, rng)
        if _is_outlined(scan):
            yield scan


def _simulate(rng: Generator) -> LabelledScan:
    while np.isnan((scan := random_scan(rng)).boundaries).mean() > 0.8:
        pass
    return scan


def _is_outlined(scan: LabelledScan) -> bool:
    return not np.isnan(scan.boundaries[[Boundary.ILM, Boundary.BM]]).all(axis=1).any()
