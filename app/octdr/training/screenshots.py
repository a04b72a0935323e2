"""Random viewer layouts, with the place of each B-scan in them."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats, Pixels
from octdr.reading.pictures.cropping import Box
from octdr.simulation.clutter import random_picture
from octdr.simulation.randomness import log_uniform, texture

Screenshot = tuple[Pixels, list[Box]]

_CHARACTERS = np.array(list(string.ascii_letters + string.digits + "      :/.[]"))
_GREYS = np.arange(256, dtype=np.uint8)
_PALETTES = [
    np.asarray(cv2.cvtColor(cv2.applyColorMap(_GREYS, palette), cv2.COLOR_BGR2GRAY), np.uint8)
    for palette in (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_HOT, cv2.COLORMAP_RAINBOW)
]


class Viewer:
    """Draws grey screenshots of the given B-scans."""

    def __init__(self, scans: Sequence[Pixels], rng: Generator, pictures: int = 600) -> None:
        self._scans, self._rng = scans, rng
        self._pictures = [
            _en_face(rng) if rng.random() < 0.85 else random_picture(rng, (256, 384))
            for _ in range(pictures)
        ]

    def screenshot(self) -> Screenshot:
        layouts = self.plain, self.strip, self.window
        image, boxes = layouts[self._rng.choice(3, p=[0.3, 0.42, 0.28])]()
        if image.size < 600_000 and self._chance(0.25):
            _, file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self._between(60, 96)])
            image = np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.uint8)
        return image, boxes

    def plain(self) -> Screenshot:
        """One picture alone. Black padding is part of it, as registration leaves that too."""
        if self._chance(0.12):
            return self._picture(self._between(300, 900), self._between(300, 700)), []
        image = self._scan()
        if self._chance(0.25):
            rows = self._rng.random(2) ** 3 * 0.5 * len(image)
            columns = self._rng.random(2) ** 3 * 0.17 * image.shape[1] * self._chance(0.3)
            image = np.pad(image, np.array([rows, columns], int))
        return ~image if self._chance(0.1) else image, [Box(0, 0, *image.shape[::-1])]

    def strip(self) -> Screenshot:
        """Pictures side by side or stacked, touching or not, as an export has them."""
        # S is a B-scan, and P any other picture.
        kinds = ["PS", "SP", "S", "SS", "PSS", "PSP", "SSS", "PP", "PPPP"]
        chosen = self._rng.choice(kinds, p=[0.27, 0.1, 0.13, 0.36, 0.05, 0.02, 0.03, 0.02, 0.02])
        is_stacked = self._chance(0.08 if "P" in chosen else 0.5)
        side, is_even = self._between(280, 560), self._chance(0.7 if "P" in chosen else 0.4)
        gap = 0 if self._chance(0.5) else int(log_uniform(self._rng, 2, 80))
        margins = np.zeros(4, int)
        if chosen == "S" or self._chance(0.25):
            margins[:] = log_uniform(self._rng, 12, 200) * self._rng.uniform(0.6, 1.4, 4)
        footer = self._between(30, 130) if self._chance(0.25) else 0

        sizes, aspect = [], log_uniform(self._rng, 0.9, 3)
        for kind, shrinks in zip(chosen, self._rng.permutation(len(chosen)), strict=True):
            height = side * (self._rng.uniform(0.3, 1) if shrinks and not is_even else 1)
            shape = aspect if kind == "S" else self._rng.choice([1, 1, self._rng.uniform(0.7, 1.4)])
            sizes.append((int(height * shape), int(height)))
        along = int(is_stacked)
        extent = np.max(sizes, axis=0)
        extent[along] = np.sum(sizes, axis=0)[along] + gap * (len(sizes) - 1)
        width, height = extent + margins[:2] + margins[2:]
        screen = np.full((height + footer, width), self._background(), np.uint8)
        self._write(screen[height:], self._between(1, 4))

        boxes, start, align = [], 0, self._rng.choice([0, 0.5, 1])
        is_negative = self._chance(0.12)
        for kind, size in zip(chosen, sizes, strict=True):
            corner = ((extent - size) * align).astype(int)
            corner[along], start = start, start + size[along] + gap
            box = Box(*(corner + margins[:2]).tolist(), *(corner + margins[:2] + size).tolist())
            boxes += self._show(screen, box, kind == "S", is_negative)
        return screen, boxes

    def window(self) -> Screenshot:
        """A screen divided at random among B-scans, pictures, thumbnails, text and buttons."""
        width = self._between(800, 1700)
        height = int(width * self._rng.uniform(0.5, 0.9 if self._chance(0.9) else 1.4))
        screen = np.full((height, width), self._background(), np.uint8)
        bar = self._between(20, 70) if self._chance(0.7) else 0
        screen[:bar] = self._background()
        self._write(screen[:bar], 1)
        cells = self._divided(Box(0, bar, width, height))
        cells.sort(key=lambda cell: -min(cell.width, 2 * cell.height) * self._rng.uniform(0.6, 1))
        scans, boxes = self._rng.choice(4, p=[0.08, 0.68, 0.2, 0.04]), []
        is_negative = self._chance(0.12)
        for rank, cell in enumerate(cells):
            if self._chance(0.2):
                screen[cell.window] = self._background()
            if rank < scans or self._chance(0.4):
                self._write(screen[cell.window][: self._between(20, 60)], 1)
                self._write(screen[cell.window][-self._between(20, 60) :], 1)
                aspect = log_uniform(self._rng, 0.9, 3) if rank < scans else 1
                boxes += self._show(screen, self._fitted(cell, aspect), rank < scans, is_negative)
            elif self._chance(0.35):
                self._write(screen[cell.window], self._between(0, 30))
            else:
                boxes += self._buttons(screen, cell, bool(scans) and self._chance(0.65))
        return screen, boxes

    def _divided(self, whole: Box) -> list[Box]:
        cells = [whole]
        for _ in range(self._between(1, 7)):
            cell = cells.pop(self._between(0, len(cells)))
            share = self._rng.uniform(0.15, 0.85)
            if min(cell.width, cell.height) < 250:
                cells.append(cell)
            elif self._chance(cell.width / (cell.width + 1.3 * cell.height)):
                cut = cell.left + int(share * cell.width)
                cells += [cell._replace(right=cut), cell._replace(left=cut)]
            else:
                cut = cell.top + int(share * cell.height)
                cells += [cell._replace(bottom=cut), cell._replace(top=cut)]
        return cells

    def _fitted(self, cell: Box, aspect: float) -> Box:
        height = min(cell.height, cell.width / aspect) * min(self._rng.uniform(0.65, 1.1), 1)
        width, height = int(height * aspect), int(height)
        left = cell.left + self._between(0, cell.width - width + 1)
        top = cell.top + self._between(0, cell.height - height + 1)
        return Box(left, top, left + width, top + height)

    def _buttons(self, screen: Pixels, cell: Box, are_thumbnails: bool) -> list[Box]:
        width, gap = self._between(60, 150), self._between(4, 30)
        height = int(width * self._rng.uniform(0.5, 0.9)) if are_thumbnails else 30
        places = [
            Box(left, top, left + width, top + height)
            for top in range(cell.top + gap, cell.bottom - height, height + gap)
            for left in range(cell.left + gap, cell.right - width, width + gap)
        ][: self._between(1, 7)]
        level = self._between(0, 256)
        for box in places:
            screen[box.window] = _resized(self._pick(self._scans), box) if are_thumbnails else level
            self._write(screen[box.window], int(not are_thumbnails))
        return places if are_thumbnails else []

    def _show(self, screen: Pixels, box: Box, is_scan: bool, is_negative: bool) -> list[Box]:
        if self._chance(0.15):
            corners = (box.left - 1, box.top - 1), (box.right, box.bottom)
            cv2.rectangle(screen, *corners, (self._between(60, 256),))
        if not is_scan:
            screen[box.window] = self._picture(box.width, box.height)
            return []
        scan = _resized(self._scan(), box)
        screen[box.window] = ~scan if is_negative else scan
        return [box]

    def _scan(self) -> Pixels:
        scan = self._pick(self._scans)
        if self._chance(0.5):
            top, left, bottom, right = self._rng.random(4) ** 2 * 0.25 * np.tile(scan.shape, 2)
            scan = scan[int(top) : -1 - int(bottom), int(left) : -1 - int(right)]
        scan = self._toned(scan[:, :: self._rng.choice([1, -1])])
        height, width = scan.shape
        if self._chance(0.2):  # A shadow, which must not pass for the gap between two scans.
            row, column = self._between(0, height // 2), self._between(0, width)
            shadow = scan[row:, column : column + int(log_uniform(self._rng, 10, width / 2))]
            shadow //= self._between(2, 5)
        if self._chance(0.15):
            turn = cv2.getRotationMatrix2D((width / 2, height / 2), self._rng.normal(0, 7), 1)
            turn[1, 2] += self._rng.normal(0, height / 15)
            fill = (255 * self._chance(0.5),)
            turned = cv2.warpAffine(scan, turn, (width, height), None, 0, 0, fill)
            scan = np.asarray(turned, np.uint8)
        if self._chance(0.06):
            scan = np.asarray(cv2.LUT(scan, self._pick(_PALETTES)), np.uint8)
        elif self._chance(0.03):
            step = 255 // self._between(1, 6)
            dither = self._rng.integers(0, step, scan.shape, np.uint8)
            scan = np.asarray(cv2.add(scan, dither) // step * step, np.uint8)
        if self._chance(0.25):  # A cursor, which must not either.
            column = int(width * self._rng.uniform(0.35, 0.65))
            scan[:, column : column + self._between(1, 5)] = self._between(50, 256)
        if self._chance(0.3):
            self._annotate(scan)
        return scan

    def _picture(self, width: int, height: int) -> Pixels:
        picture = np.rot90(self._pick(self._pictures), 2 * self._between(0, 2))
        picture = _resized(self._toned(picture), Box(0, 0, width, height))
        grey, weight = (self._rng.choice([0, 150, 255]).item(),), self._between(1, 3)
        if self._chance(0.35):
            edge, inset = self._rng.uniform(0.05, 0.35), self._between(0, width // 4)
            for row in np.linspace(edge, 1 - edge, self._between(3, 50)) * height:
                cv2.line(picture, (inset, int(row)), (width - inset, int(row)), grey, weight)
        if self._chance(0.5):
            self._annotate(picture)
        return picture

    def _annotate(self, image: Pixels) -> None:
        """Cursors, callipers, a button and captions."""
        height, width = image.shape
        for _ in range(self._between(0, 4)):
            x, y = self._between(0, width), self._between(0, height)
            ends = [(x, 0, x, height), (0, y, width, y), (0, y, width, height - y)]
            line = ends[self._between(0, 3)]
            cv2.line(image, line[:2], line[2:], (self._between(60, 256),), self._between(1, 3))
        if self._chance(0.4):
            top, left = (self._rng.choice([0.02, 0.8], 2) * image.shape).astype(int)
            button = image[top : top + height // self._between(5, 12), left : left + width // 8]
            button[:] = self._between(0, 256)
            self._write(button, 3)
        self._write(image, self._between(0, 3))

    def _toned(self, image: Pixels) -> Pixels:
        levels = np.linspace(0, 1, 256)
        if self._chance(0.6):
            black, gain = self._rng.uniform(-0.08, 0.16), log_uniform(self._rng, 0.7, 2)
            levels = (gain * (levels - black)).clip(0, 1) ** log_uniform(self._rng, 0.7, 1.4)
        return np.asarray(cv2.LUT(image, (255 * levels + 0.5).astype(np.uint8)), np.uint8)

    def _write(self, area: Pixels, lines: int) -> None:
        if not area.size:
            return
        size = self._rng.uniform(0.35, 0.9)
        grey = 0 if area[0, 0] > 128 else self._between(150, 256)
        left, top = self._between(0, area.shape[1] // 3 + 1), self._between(0, len(area))
        for line in range(lines):
            words = "".join(self._rng.choice(_CHARACTERS, self._between(3, 45)))
            origin = left, (top + int(line * 40 * size)) % len(area)
            cv2.putText(area, words, origin, cv2.FONT_HERSHEY_SIMPLEX, size, (grey,))

    def _background(self) -> int:
        levels = 0, 255, self._between(0, 70), self._between(0, 256), self._between(190, 256)
        return levels[self._rng.choice(5, p=[0.33, 0.2, 0.17, 0.15, 0.15])]

    def _pick(self, images: Sequence[Pixels]) -> Pixels:
        return images[self._between(0, len(images))]

    def _between(self, low: int, high: int) -> int:
        return int(self._rng.integers(low, high))

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _resized(image: Pixels, box: Box) -> Pixels:
    return np.asarray(cv2.resize(image, (box.width, box.height)), np.uint8)


def _en_face(rng: Generator, side: int = 384) -> Pixels:
    """A localizer, a fundus photograph, an angiogram or a thickness map."""
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]

    def spot(centre: Floats, radius: float) -> Floats:
        across, down = (x - centre[0]) / radius, (y - centre[1]) / radius
        return np.asarray(np.exp(-(across**2)) * np.exp(-(down**2)))

    disc = np.array([rng.choice([-1, 1]) * rng.uniform(0, 1.1), rng.normal(0, 0.15)])
    shading: Floats = 1 + rng.uniform(-0.9, 0.3) * (1 - spot(rng.normal(0, 0.3, 2), 1))
    shading += rng.uniform(-0.7, 0.3) * spot(rng.normal(0, 0.1, 2), rng.uniform(0.1, 0.4))
    shading += rng.uniform(-0.9, 1.2) * spot(disc, rng.uniform(0.1, 0.25))
    for grain in (6, 25, 100):
        shading += rng.uniform(0, 0.12) * texture(rng, shading.shape, (grain, grain))
    if rng.random() < 0.3:  # Eye movements leave bands in an image that is built from B-scans.
        shading += rng.uniform(0, 0.3) * texture(rng, shading.shape, (log_uniform(rng, 2, 50), 400))
    vessels = np.zeros(shading.shape, np.uint8)
    for _ in range(rng.integers(0, 30)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(rng.normal(0, 0.04), 0.2, 40))
        start = disc if rng.random() < 0.5 else rng.uniform(-1, 1, 2)
        path = start + np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) / 25
        points = ((path + 1) * side / 2).astype(np.int32)
        cv2.polylines(vessels, [points], False, (255,), int(rng.choice([1, 1, 2, 3, 5])))
    contrast = rng.uniform(-0.7, -0.1) if rng.random() < 0.75 else rng.uniform(0.3, 2.5)
    shading *= 1 + contrast / 255 * cv2.blur(vessels, (3, 3))
    grain = int(rng.integers(1, 4))
    shading *= 1 + log_uniform(rng, 0.01, 0.5) * texture(rng, shading.shape, (grain, grain))
    if rng.random() < 0.25:
        shading *= x**2 + y**2 < rng.uniform(0.7, 1.3)
    return np.asarray((rng.uniform(35, 190) * shading).clip(0, 255), np.uint8)
