"""Runs every speed benchmark, each in a fresh process: python -m benchmarks [MANIFEST]"""

import subprocess
import sys

for name in ("request", "formats", "reports", "volume", "commands", "scaling"):
    print(f"\n== {name}", flush=True)
    arguments = sys.argv[1:] if name == "request" else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
