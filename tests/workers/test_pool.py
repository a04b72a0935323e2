import asyncio
import os
import signal
import sys

import numpy as np
import psutil
import pytest

from octdr.bundle import Bundle, Part
from octdr.errors import BundleError
from octdr.simulation import simulate
from octdr.workers import pool as pool_module
from octdr.workers.jobs import Answer, Job, Payload
from octdr.workers.pool import Pool, PoolSettings, available_cpus
from tests.dicoms import opt_dicom
from tests.scans import encode, simulated_png
from tests.server import PATIENCE_S, has_ended

JOB = Job()


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "scan.png").write_bytes(simulated_png())
    return tmp_path / "scan.png"


def with_pool(scenario, job_timeout=10 * PATIENCE_S, **more):
    settings = PoolSettings(job_timeout=job_timeout, **more)

    async def run():
        async with asyncio.timeout(PATIENCE_S), Pool(1, Bundle.load(), settings) as pool:
            await scenario(pool, *workers())

    asyncio.run(run())
    assert workers() == []


def workers():
    children = [child for child in psutil.Process().children() if not has_ended(child)]
    return [child for child in children if pool_module.PROGRAM in child.cmdline()]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_the_time_limit_stops_the_work_and_spares_the_next_job(scan):
    async def scenario(pool, worker):
        worker.suspend()  # As if stuck in a decoder.
        stuck, following = await asyncio.gather(pool.run(JOB, scan), pool.run(JOB, scan))
        assert stuck.code == "timed_out"
        assert has_ended(worker)
        assert isinstance(following, Answer)

    with_pool(scenario, job_timeout=1)


def test_a_crash_in_the_middle_of_a_large_file_loses_only_that_job(scan):
    async def scenario(pool, worker):
        cube = Payload()
        cube.append(bytes(8_000_000))
        worker.suspend()
        jobs = asyncio.gather(pool.run(JOB, cube), pool.run(JOB, scan))
        await until(lambda: pool.busy)
        worker.send_signal(signal.SIGSEGV)
        worker.resume()
        crashed, following = await jobs
        assert (crashed.code, crashed.status) == ("worker_lost", 503)
        assert isinstance(following, Answer)

    with_pool(scenario)


def test_an_abandoned_job_costs_its_worker_only_if_it_runs_on(scan, monkeypatch):
    async def abandon(pool, source):
        job = asyncio.create_task(pool.run(JOB, source))
        await asyncio.sleep(0)
        while pool.waiting:
            await asyncio.sleep(0)
        job.cancel()
        await until(lambda: not pool.busy)

    async def scenario(pool, worker):
        await abandon(pool, scan)
        assert (await pool.run(Job(id="mine"), scan)).json.startswith(b'{"id":"mine"')
        assert not has_ended(worker)
        monkeypatch.setattr(pool_module, "ABANDONED_GRACE_S", 0)
        worker.suspend()
        await abandon(pool, scan)
        await until(lambda: has_ended(worker))

    with_pool(scenario)


def test_jobs_are_refused_while_no_worker_can_start(scan, monkeypatch):
    async def scenario(pool, worker):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", "/nonexistent")
            worker.kill()
            await until(lambda: not pool.warm)
            assert (await pool.run(JOB, scan)).code == "not_ready"
        assert isinstance(await pool.run(JOB, scan), Answer)

    with_pool(scenario)


def test_models_that_cannot_diagnose_stop_start_up(bundle):
    async def start():
        async with Pool(2, Bundle.of(parts, "broken", bundle.manifest.card), PoolSettings()):
            pass

    parts = bundle.parts | {Part.TRACER: b"not a network"}
    with pytest.raises(BundleError):
        asyncio.run(start())
    assert workers() == []


def test_a_bug_while_starting_is_raised_and_not_waited_for(monkeypatch):
    monkeypatch.setattr(pool_module, "pickle", None)
    with pytest.raises(AttributeError):
        with_pool(None)


def test_a_worker_starts_no_thread_for_numerics_or_telemetry(scan, monkeypatch):
    async def scenario(pool, worker):
        await pool.run(JOB, scan)
        assert worker.num_threads() == 1

    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with_pool(scenario)


def test_a_worker_keeps_no_volume_that_it_has_answered(tmp_path):
    volume = tmp_path / "volume.dcm"
    volume.write_bytes(opt_dicom([simulate().pixels] * 200))

    async def scenario(pool, worker):
        sizes = []
        for _ in range(3):
            assert isinstance(await pool.run(JOB, volume), Answer)
            await pool.run(JOB, tmp_path / "gone")  # By now it has tidied up.
            sizes.append(worker.memory_info().rss)
        assert sizes[-1] - sizes[0] < volume.stat().st_size

    with_pool(scenario)


def test_a_file_that_needs_too_much_memory_is_refused_and_the_worker_lives(scan):
    huge = Payload()
    huge.append(encode(np.zeros((6000, 6000), np.float32), "TIFF", compression="packbits"))

    async def scenario(pool, worker):
        refusal = await pool.run(JOB, huge)
        assert (refusal.code, refusal.status) == ("too_large", 413)
        assert "OCTDR_WORKER_BYTES" in str(refusal)
        assert isinstance(await pool.run(JOB, scan), Answer)
        assert not has_ended(worker)

    with_pool(scenario, worker_bytes=400 * 2**20)


def test_the_default_size_follows_the_cpus_allowed():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert available_cpus() == 1
    finally:
        os.sched_setaffinity(0, allowed)
