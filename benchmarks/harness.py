"""What the benchmarks share: peers in environments of their own, timing, and the last line."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
OPEN_DATA = Path(os.environ.get("SEPSIS_TEST_DATA", ROOT.parent / "shared" / "data"))


def peer_python(requirements):
    """The interpreter of an environment that has these requirements, made on first use.

    `requirements` names a file in this folder. PEER_PYTHON names a ready interpreter instead.
    """

    def install(folder, path):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin" / "python", "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", "-r", path], check=True)

    return os.environ.get("PEER_PYTHON") or _environment(requirements, install) / "bin" / "python"


def peer_rscript(requirements):
    """As `peer_python`, for R packages from conda-forge. PEER_RSCRIPT names a ready Rscript."""

    def install(folder, path):
        if not shutil.which("micromamba"):
            sys.exit(f"Install micromamba, or set PEER_RSCRIPT to an Rscript that has {path.name}.")
        shutil.rmtree(folder, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder, "--file", path], check=True, stdout=sys.stderr)

    return os.environ.get("PEER_RSCRIPT") or _environment(requirements, install) / "bin" / "Rscript"


def _environment(requirements, install):
    requirements = ROOT / "benchmarks" / requirements
    folder = ROOT / f".venv-{requirements.stem}"
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != requirements.read_text():
        print(f"Installing {requirements.name} into {folder.name}", file=sys.stderr)
        install(folder, requirements)
        stamp.write_text(requirements.read_text())
    return folder


def last_json_line(*command):
    """Run a peer's script, and read the result that it ends with."""
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(output.stdout.splitlines()[-1])


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def conclude(name, ratio, **details):
    """`ratio` is the peer's time over ours, in the worst case of the first target."""
    print(json.dumps({"name": name, "ratio": round(ratio, 2), **details}))


def measure(*command):
    """A command's seconds, CPU seconds, and peak gigabytes (PSS, on Linux) over its processes."""
    start, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    process = subprocess.Popen(list(map(str, command)), stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = psutil.Process().children(recursive=True)
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    return {"seconds": round(wall, 1), "cpu": round(cpu, 1), "gb": round(peak / 1e9, 2)}


def sepsis(*arguments):
    return measure(sys.executable, "-m", "sepsis", *arguments)
