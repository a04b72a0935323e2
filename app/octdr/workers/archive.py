"""Finds the scans in folders, and has the workers diagnose them in order."""

import asyncio
import hashlib
import os
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event

from octdr.bundle import Bundle
from octdr.errors import ClusterError, NotAScanError, UnreadableFileError, WorkerLostError
from octdr.signatures import LEAD_BYTES, Format, is_heyex_xml, is_hidden, readable_format
from octdr.workers.jobs import Answer, Job, OnDisk, Reply
from octdr.workers.pool import Pool, PoolSettings, available_cpus, cancel_all
from octdr.workers.table import TABULAR, Row, columns, flat_row

PAPERWORK = (
    *(".csv", ".tsv", ".txt", ".md", ".log", ".ini", ".json", ".jsonl", ".xml", ".htm", ".html"),
    *(".xls", ".xlsx", "thumbs.db"),
)
"""What exports keep beside their scans. A PDF or a ZIP file may hold a scan, so neither is here."""
MAX_HASHED_BYTES = 2**32
"""Well past the largest file that the reader takes."""
JOBS_PER_WORKER, JOBS_PER_CLUSTER = 4, 256
"""Jobs under way at once: enough that a worker always finds its next file already hashed."""
MAX_HELD_BYTES = 2**28
"""Of the replies that wait behind a slow file: tens of thousands of results."""
LARGE_SHARE = 1 / 64
"""A file with more of the run's bytes than this starts first, so that it does not end alone."""

Submit = Callable[[Job, OnDisk], Awaitable[Reply]]
Found = tuple[Path, tuple[Path, ...]]
"""A path, and its parts if it stands for a volume of several files."""


@dataclass(frozen=True)
class Item:
    path: Path
    """As the user would write it."""
    name: Path
    """Relative to the folder that holds all of the run's paths, and so unique within the run."""
    named: bool
    """Given on the command line, not found in a folder."""
    parts: tuple[Path, ...] = ()
    """The files of a volume that is exported as several."""

    @property
    def source(self) -> OnDisk:
        return tuple(part.absolute() for part in self.parts) or self.path.absolute()

    @cached_property
    def sha256(self) -> str | None:
        """Of its content. None if it is not a file that can be read."""
        if not self.parts:
            return _sha256(self.path)
        listing = [(part.name, _sha256(part)) for part in self.parts]
        readable = all(digest for _, digest in listing)
        return hashlib.sha256(ascii(listing).encode()).hexdigest() if readable else None

    @cached_property
    def size(self) -> int:
        with suppress(OSError):
            return sum(path.stat().st_size for path in self.parts or [self.path])
        return 0

    def may_skip(self, error_code: str) -> bool:
        """Only once the reader has refused it, so that a scan under any name is diagnosed."""
        by_name = not self.parts and self.path.name.lower().endswith(PAPERWORK)
        paperwork = by_name and error_code == UnreadableFileError.code
        return not self.named and (paperwork or error_code == NotAScanError.code)


def list_items(paths: Sequence[Path], ignore: Collection[Path] = ()) -> list[Item]:
    """Each file once, less hidden ones and those in `ignore`, which are the run's own output."""
    ignored = {location(path) for path in ignore}
    root = os.path.commonpath([location(p) if p.is_dir() else location(p).parent for p in paths])
    items: dict[Path, Item] = {}
    for path in paths:
        named = not path.is_dir()
        for file, parts in [(path, ())] if named else _walk(path, ignored):
            name = location(file).relative_to(root)
            name = name if name.name else Path(location(file).name)  # The root is itself a volume.
            items.setdefault(location(file), Item(file, name, named, parts))
    return list(items.values())


def location(path: Path) -> Path:
    """One spelling for each path, found without a call to what may be a slow network disk."""
    return Path(os.path.normpath(path.absolute()))


def _walk(folder: Path, ignored: Collection[Path], above: tuple[Path, ...] = ()) -> Iterator[Found]:
    if (real := folder.resolve()) in above:  # A link has led back to where it lies.
        return
    try:
        paths = sorted(
            path
            for path in folder.iterdir()
            if not (is_hidden(path.name) or location(path) in ignored)
        )
        volumes = _volumes([path for path in paths if path.is_file()])
        joined = {part for parts in volumes for part in parts}
        # A folder of one volume goes by its own name, unless that would be another item's too.
        alone = len(volumes) == 1 and not (folder / location(folder).name).exists()
        for parts in volumes:
            yield folder if alone else parts[0], tuple(parts)
        for path in paths:
            if path.is_dir():
                yield from _walk(path, ignored, (*above, real))
            elif path not in joined and (path.is_symlink() or path.is_file()):
                yield path, ()
    except OSError:
        yield folder, ()  # Its own line will then say why it could not be opened.


def _volumes(files: Sequence[Path]) -> list[list[Path]]:
    leads = {file: _lead(file) for file in files}
    xmls = [file for file in files if is_heyex_xml(leads[file])]
    dicoms = [file for file in files if readable_format(leads[file]) is Format.DICOM]
    if not xmls and len(dicoms) < 2:
        return []
    from octdr.reading import sources  # Images alone need no numerical library in this process.

    return [sources.heyex_export(xml, files) for xml in xmls] + sources.dicom_volumes(dicoms)


def _lead(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(LEAD_BYTES)
    return b""


def _sha256(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_HASHED_BYTES:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


async def diagnose_all(
    items: Sequence[Item],
    job: Job,
    bundle: Bundle,
    settings: PoolSettings,
    scheduler: str | None = None,
) -> AsyncGenerator[tuple[Item, Reply | None]]:
    """The reply is None for a file that was skipped as no B-scan."""
    if not items:
        return
    async with AsyncExitStack() as stack:
        if scheduler:
            try:
                from octdr.workers.cluster import connect
            except ModuleNotFoundError as error:
                advice = "--scheduler needs the dask extra: see docs/deployment.md."
                raise ClusterError(advice) from error
            submit = await stack.enter_async_context(connect(scheduler, bundle, settings))
            width = JOBS_PER_CLUSTER
        else:
            size = 1 if len(items) == 1 else min(len(items), settings.workers or available_cpus())
            submit = (await stack.enter_async_context(Pool(size, bundle, settings))).run
            width = JOBS_PER_WORKER * size
        async with aclosing(in_order(submit, job, items, width)) as replies:
            async for item, reply in replies:
                skipped = not isinstance(reply, Answer) and item.may_skip(reply.code)
                yield item, None if skipped else reply


async def in_order(
    submit: Submit, job: Job, items: Sequence[Item], width: int
) -> AsyncGenerator[tuple[Item, Reply]]:
    """Keeps `width` jobs under way, also while the replies wait for an earlier, slower file."""
    flight: deque[asyncio.Task[tuple[Item, Reply]]] = deque()
    upcoming, running, held = iter(items), 0, 0

    async def attempt(item: Item) -> Reply:
        # Hashed first: a file that changes meanwhile then differs from its row, and is done again.
        await asyncio.to_thread(lambda: item.sha256)
        reply = await submit(job, item.source)
        # A worker may have been killed through no fault of the file.
        return await submit(job, item.source) if isinstance(reply, WorkerLostError) else reply

    async def run(item: Item) -> tuple[Item, Reply]:
        nonlocal running, held
        reply = await (early.pop(item, None) or attempt(item))
        running, held = running - 1, held + _size(reply)
        start_more()
        return item, reply

    def start_more() -> None:
        nonlocal running
        while running < width and held < MAX_HELD_BYTES and (item := next(upcoming, None)):
            running += 1
            flight.append(asyncio.create_task(run(item)))

    large = LARGE_SHARE * sum(item.size for item in items)
    early = {item: asyncio.create_task(attempt(item)) for item in items if item.size > large}
    try:
        start_more()
        while flight:
            item, reply = await flight.popleft()
            held -= _size(reply)
            start_more()
            yield item, reply
            await asyncio.sleep(0)  # The workers are fed while a backlog is written out.
    finally:
        await cancel_all([*flight, *early.values()])


def _size(reply: Reply) -> int:
    return len(reply.json) + len(reply.content) if isinstance(reply, Answer) else len(str(reply))


def tabulate(folder: Path, job: Job, bundle: Bundle, settings: PoolSettings) -> list[Row]:
    """An optional part that has no columns is kept whole, in a cell under its own name."""
    whole, interrupted = sorted(map(str, job.include - TABULAR)), Event()
    blank = dict.fromkeys([*columns(job.include), *whole]) | {"model_sha256": bundle.info.sha256}

    async def collect() -> list[Row]:
        rows = []
        async with aclosing(diagnose_all(list_items([folder]), job, bundle, settings)) as replies:
            async for item, reply in replies:
                if interrupted.is_set():
                    break
                if reply is not None:
                    rows.append(blank | flat_row(item.path, reply))
                if isinstance(reply, Answer):
                    rows[-1] |= reply.result.model_dump(mode="json", include=set(whole))
        return rows

    with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs an event loop.
        try:
            return thread.submit(asyncio.run, collect()).result()
        finally:
            interrupted.set()
