"""The commands that simulate scans, and that train and score the networks and the atlas."""

from __future__ import annotations

import csv
import logging
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from octdr.cli import site
from octdr.cli.common import Models, Workers
from octdr.cli.site import BundleOut, Cache, ManifestPath, base_bundle
from octdr.errors import DatasetError
from octdr.options import SegmenterName

if TYPE_CHECKING:
    from octdr.bundle import Bundle, Part

PARALLEL_SCANS = 50
"""Fewer are written before worker processes would have started."""
HEADER = ["path", "patient", "site", "diagnosis", "grade", "detail"]
LABELS = {
    "healthy": ("no_dr", ""),
    "early_dr": ("dr", "dr_without_oedema"),
    "oedema": ("dr", "dr_with_oedema"),
    "subclinical": ("dr", "subclinical"),
    "mild_moderate": ("dr", "mild_moderate"),
}
"""The manifest's diagnosis and grade for a condition; the rest are `other`."""

LayersFolder = Annotated[Path, Argument(help="A folder of NAME.png, each with NAME.csv.")]
Match = Annotated[str, Option(metavar="GLOB", help="Use only the scans with such names.")]
Fluid = Annotated[Path | None, Option(metavar="DIR", help="Fluid masks, named like the scans.")]
Effort = Annotated[float, Option(min=0, help="Scales the number of steps.")]


def simulate(
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    count: Annotated[int, Option(min=1, help="Scans of each condition.")] = 1,
    seed: Annotated[int, Option(min=0, help="The first scan's seed.")] = 0,
    graded: Annotated[
        bool, Option("--graded", help="Write healthy, subclinical and mild_moderate eyes instead.")
    ] = False,
) -> None:
    """Write synthetic scans of each condition, their exact boundaries, and a manifest."""
    from octdr import simulation
    from octdr.simulation.grades import Stage, simulate_stage
    from octdr.training.drawn import write_drawn_scan
    from octdr.training.running import Runner

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadParameter(f"{out} is not empty. Name a new folder: nothing is overwritten.")
    conditions: list[Stage | simulation.Condition] = [*(Stage if graded else simulation.Condition)]
    folder = out.resolve()  # A worker keeps the working directory that it started in.

    def write_scan(index: int) -> list[str]:
        """Returns its row of the manifest."""
        number, kind = divmod(index, len(conditions))
        condition, name = conditions[kind], f"{conditions[kind]}_{number}"
        if isinstance(condition, Stage):
            scan = simulate_stage(seed + index, condition)
        else:
            scan = simulation.simulate(seed + index, condition)
        write_drawn_scan(scan, folder / f"{name}.png")
        return [f"{name}.png", name, "simulated", *LABELS.get(condition, ("other", "")), condition]

    out.mkdir(parents=True, exist_ok=True)
    indices = range(count * len(conditions))
    if len(indices) < PARALLEL_SCANS:
        rows = [write_scan(index) for index in indices]
    else:
        rows = Runner().map("Simulating", write_scan, [(index,) for index in indices])
    with (out / "manifest.csv").open("w", newline="") as manifest:
        csv.writer(manifest).writerows([HEADER, *rows])
    print(f"Wrote {len(rows)} simulated scans to {out}.")


def score_layers(
    folder: LayersFolder,
    match: Match = "*",
    fluid: Fluid = None,
    segmenter: SegmenterName = SegmenterName.NETWORK,
    json: Annotated[bool, Option("--json", help="Print JSON, not tables.")] = False,
    models: Models = None,
) -> None:
    """Score a segmenter against drawn boundaries."""
    from octdr.bundle import Bundle
    from octdr.evaluation import layers
    from octdr.training.drawn import read_drawn_scans

    atlas = segmenter is SegmenterName.ATLAS
    if fluid and atlas:
        raise BadParameter("The atlas outlines no fluid. Leave out --fluid.")
    bundle = Bundle.load(models)
    chosen = bundle.atlas_segmenter if atlas else bundle.network_segmenter
    scans = read_drawn_scans(folder, match, fluid).values()
    scores = layers.score_layers(chosen, scans)
    if fluid:
        dice = layers.fluid_dice(bundle.network_segmenter, scans)
        scores = scores.model_copy(update={"fluid_dice": dice})
    if json:
        print(scores.model_dump_json())
        return
    print(
        f"Mean boundary error: {scores.mean_error_px:.3f} px over {scores.scans} scans, "
        f"with {scores.traced_share:.1%} of the drawn points traced."
    )
    if scores.fluid_dice is not None:
        print(f"Fluid, pooled Dice: {scores.fluid_dice:.3f}.")
    for table in scores.tables():
        site.print_table(table)


def train_segmenter(
    out: BundleOut,
    drawn: Annotated[Path | None, Option(metavar="DIR", help="Scans with boundaries.")] = None,
    match: Annotated[
        str, Option(metavar="GLOB", help="The drawn scans to train on; the rest are held out.")
    ] = "*",
    fluid: Fluid = None,
    axial_um: Annotated[float, Option(min=0.5, help="Drawn scans' pixel size in depth.")] = 3.87,
    lateral_um: Annotated[float, Option(min=0.5, help="Their pixel size across.")] = 11.4,
    unlabelled: Annotated[
        Path | None,
        Option(metavar="MANIFEST", help="Scans to model-label. Half of the no_dr are negatives."),
    ] = None,
    effort: Effort = 1,
    models: Models = None,
) -> None:
    """Copy a bundle, and train its segmentation networks further. Resumes if interrupted.

    Needs the segmenter extra, and about an hour of CPU. Run octdr train on the result.
    """
    _start_torch_training()
    from joblib import Memory

    from octdr.bundle import Part
    from octdr.training.drawn import read_drawn_scans
    from octdr.training.manifest import read_manifest
    from octdr.training.segmenter.model_labels import real_scans
    from octdr.training.segmenter.recipes import train_networks

    base = base_bundle(models, out)
    every = read_drawn_scans(drawn) if drawn else {}
    chosen = read_drawn_scans(drawn, match, fluid) if drawn else {}
    checkpoints = out / "segmenter-checkpoints"
    scans = Memory(checkpoints, verbose=0).cache(real_scans, ignore=["teacher"])(
        [replace(scan, axial_um=axial_um, lateral_um=lateral_um) for scan in chosen.values()],
        read_manifest(unlabelled) if unlabelled else [],
        held_out=[scan.pixels for name, scan in every.items() if name not in chosen],
        teacher=base.network_segmenter,
    )
    locator, tracer = train_networks(
        scans, base.parts[Part.LOCATOR], base.parts[Part.TRACER], checkpoints, effort
    )
    _save_networks(base, {Part.LOCATOR: locator, Part.TRACER: tracer}, out)
    shutil.rmtree(checkpoints)  # A later run must not take them for its own.


def train_appearance(
    manifest: ManifestPath,
    out: BundleOut,
    effort: Effort = 1,
    models: Models = None,
    workers: Workers = None,
    cache: Cache = site.DEFAULT_CACHE,
) -> None:
    """Copy a bundle, with a newly trained image network. Resumes if interrupted.

    Needs the segmenter extra, and hundreds of scans. Run octdr train on the result.
    """
    _start_torch_training()
    from octdr.bundle import Part
    from octdr.training.image_network import train_image_network
    from octdr.training.manifest import read_manifest
    from octdr.training.strips import gather_strips

    base, runner = base_bundle(models, out), site.runner_for(cache, workers)
    strips = gather_strips(read_manifest(manifest), base, runner, effort)
    served, members = train_image_network(strips, runner, effort)
    _save_networks(base, {Part.APPEARANCE: served, Part.APPEARANCE_MEMBERS: members}, out)


def train_atlas(
    folder: LayersFolder,
    out: BundleOut,
    match: Match = "*",
    models: Models = None,
) -> None:
    """Copy a bundle, with an atlas built from about a dozen drawn scans."""
    from octdr.bundle import Bundle, Part
    from octdr.training.atlas import build_database
    from octdr.training.drawn import read_drawn_scans

    base, scans = base_bundle(models, out), read_drawn_scans(folder, match)
    try:
        atlas = build_database(list(scans.values())).to_bytes()
    except DatasetError as error:
        raise DatasetError(f"{error} Scans are counted in the order of their names.") from error
    Bundle.of(base.parts | {Part.ATLAS: atlas}, base.manifest.version, base.manifest.card).save(out)
    print(f"Wrote {out}.")


def train_panels(
    manifest: Annotated[Path, Argument(help="Plain B-scans, as image files. Labels are ignored.")],
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    effort: Effort = 1,
) -> None:
    """Train the reader's network that finds B-scans in screenshots.

    Needs the segmenter extra, and about 20 minutes of one core.
    """
    _start_torch_training()
    from octdr.training import panels

    learned, held_out = panels.split_scans(manifest)
    panels.train_panels(learned, out, effort)
    print(f"Wrote {out}.")
    if held_out:
        print("On the scans of held-out patients, and on screenshots drawn from them:")
        for check, passed in sorted(panels.score_panels(out.read_bytes(), held_out).items()):
            print(f"  {check}: {sum(passed)} of {len(passed)}")


def _start_torch_training() -> None:
    """Checks that the extra is installed, and shows the training's log."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise BadParameter("This needs the segmenter extra: see docs/training.md.")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")


def _save_networks(base: Bundle, networks: dict[Part, bytes], out: Path) -> None:
    """Without the classifier or its figures: it would answer wrongly on other networks' output."""
    from octdr.bundle import Bundle, Part

    figures = {"figures": [], "outcomes": [], "method": "", "warnings": [], "calibrations": []}
    card = base.manifest.card.model_copy(update=figures)
    Bundle.of(base.parts | networks | {Part.CLASSIFIER: b""}, base.manifest.version, card).save(out)
    print(f"Wrote {out}. Now fit its classifier: octdr train MANIFEST --out {out}")
