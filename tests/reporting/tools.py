"""Other people's programs, which check what octdr writes."""

import os
import shutil
import subprocess

import pytest


def require(program):
    """Its path. Debian keeps Orthanc in /usr/sbin, which is not on an ordinary user's PATH."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or pytest.skip(f"{program} is not installed")


def run(program, *arguments, **options):
    command = [require(program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, timeout=120, **options)
