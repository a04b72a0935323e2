"""A folder of trained models: a JSON manifest, ONNX networks and plain arrays. No pickle."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import StringConstraints, ValidationError

from octdr.card import ModelCard
from octdr.errors import BundleError
from octdr.result import ModelInfo, Record

if TYPE_CHECKING:
    from octdr.classification import Classifier
    from octdr.markers.appearance import AppearanceNetwork
    from octdr.segmentation.atlas import AtlasSegmenter
    from octdr.segmentation.tracer import NetworkSegmenter

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


class Part(StrEnum):
    LOCATOR = "locator.onnx"
    TRACER = "tracer.onnx"
    CLASSIFIER = "classifier.npz"
    ATLAS = "atlas.npz"
    APPEARANCE = "appearance.onnx"
    APPEARANCE_MEMBERS = "appearance_members.onnx"


REQUIRED = {Part.LOCATOR, Part.TRACER}


class _Versioned(Record):
    format_version: int


class Manifest(_Versioned):
    version: str
    sha256: dict[Part, Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]]
    card: ModelCard

    def file_name(self, part: Part) -> str:
        """Named by content, so a new bundle is written beside the old one before replacing it."""
        return part.replace(".", f"-{self.sha256[part][:12]}.")


@dataclass(frozen=True)
class Bundle:
    """Models are built on first use, so reading the manifest needs no numerical library."""

    manifest: Manifest
    parts: dict[Part, bytes] = field(repr=False)

    @classmethod
    def of(cls, parts: dict[Part, bytes], version: str, card: ModelCard) -> Bundle:
        """An empty part is left out."""
        parts = {part: parts[part] for part in Part if parts.get(part)}
        hashes = {part: _sha256(data) for part, data in parts.items()}
        return cls(
            Manifest(format_version=FORMAT_VERSION, version=version, sha256=hashes, card=card),
            parts,
        )

    @classmethod
    def load(cls, folder: Path | None = None) -> Bundle:
        """Read and check a bundle; the shipped one by default."""
        folder = folder or Path(str(files("octdr_models")))
        manifest = _read_manifest(folder)
        parts = {part: _read(folder / manifest.file_name(part)) for part in manifest.sha256}
        for part, data in parts.items():
            if _sha256(data) != manifest.sha256[part]:
                raise BundleError(
                    f"{folder / manifest.file_name(part)} is damaged: its hash is not the one in "
                    f"{MANIFEST}. Copy the bundle again."
                )
        return cls(manifest, parts)

    def save(self, folder: Path) -> None:
        """Until the manifest is replaced, in one step, any bundle in `folder` stays whole."""
        old = existing_manifest(folder)
        contents = {self.manifest.file_name(part): data for part, data in self.parts.items()}
        contents[MANIFEST] = self.manifest.model_dump_json(indent=1).encode()
        old_names = {old.file_name(part) for part in old.sha256} if old else set()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, data in contents.items():
                partial = folder / f"{name}.partial"
                partial.write_bytes(data)
                partial.replace(folder / name)
            for name in old_names - contents.keys():
                (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise BundleError(f"Cannot write the bundle to {folder}: {error.strerror}.") from error

    @cached_property
    def info(self) -> ModelInfo:
        digest = _sha256("".join(self.manifest.sha256.get(part, "") for part in Part).encode())
        return ModelInfo(
            version=self.manifest.version,
            sha256=digest,
            intended_use=self.manifest.card.intended_use,
        )

    @cached_property
    def classifier(self) -> Classifier:
        from octdr.classification.npz import classifier_from_bytes

        if not self.parts.get(Part.CLASSIFIER):
            raise BundleError(
                "This bundle has new segmentation networks, and no classifier for them yet. "
                "Run octdr train with --out at its folder."
            )
        return classifier_from_bytes(self.parts[Part.CLASSIFIER])

    @cached_property
    def network_segmenter(self) -> NetworkSegmenter:
        from octdr.segmentation.tracer import NetworkSegmenter

        return NetworkSegmenter(self.parts[Part.LOCATOR], self.parts[Part.TRACER])

    @cached_property
    def appearance_network(self) -> AppearanceNetwork | None:
        from octdr.markers.appearance import AppearanceNetwork

        onnx = self.parts.get(Part.APPEARANCE)
        return AppearanceNetwork(onnx, self.parts[Part.APPEARANCE_MEMBERS]) if onnx else None

    @cached_property
    def atlas_segmenter(self) -> AtlasSegmenter:
        from octdr.segmentation.atlas import AtlasSegmenter, ShapeDatabase

        if Part.ATLAS not in self.parts:
            raise BundleError("This bundle has no atlas. Add one with octdr train-atlas.")
        return AtlasSegmenter(ShapeDatabase.from_bytes(self.parts[Part.ATLAS]))


def existing_manifest(folder: Path) -> Manifest | None:
    """Raises if saving to `folder` would overwrite a file that is not a bundle's manifest."""
    if not (folder / MANIFEST).exists():
        return None
    try:
        return _read_manifest(folder)
    except BundleError as error:
        raise BundleError(
            f"{folder / MANIFEST} is not one that this octdr can replace. Choose another folder."
        ) from error


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    text = _read(path)
    try:
        if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise BundleError(
                f"{folder} holds a bundle of format {version}, newer than the format "
                f"{FORMAT_VERSION} that this octdr reads. Upgrade octdr."
            )
        manifest = Manifest.model_validate_json(text)
    except ValidationError as error:
        raise BundleError(
            f"{path} is damaged, or is not a bundle's manifest. Copy the bundle again."
        ) from error
    if missing := REQUIRED - set(manifest.sha256):
        raise BundleError(
            f"{path} is damaged: it lacks {', '.join(sorted(missing))}. Copy the bundle again."
        )
    return manifest


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"Cannot read the bundle's file {path}: {error.strerror}.") from error


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
