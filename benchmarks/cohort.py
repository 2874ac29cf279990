"""A whole cohort from id-shifted copies of each demo, against `gzip -dc` of the files read.

    python benchmarks/cohort.py [--demos FOLDER] [--sources mimic-iv ...] [--copies 60 200]

FOLDER holds mimic-iv-demo, mimic-iii-demo and eicu-demo, as `sepsis download` writes them. The
copies take about 6 GB and half an hour of CPU to write, and are kept under --work for the next run.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
from harness import OPEN_DATA, conclude, last_json_line, seconds

from sepsis_data.databases import source_files
from sepsis_data.files import atomic

# What each copy adds to a source's ids.
SHIFTS = {"mimic-iv": 100_000_000, "mimic-iii": 1_000_000, "eicu": 10_000_000}
IDS = {
    *("subject_id", "hadm_id", "stay_id", "icustay_id", "specimen_id", "micro_specimen_id"),
    *("patientunitstayid", "patienthealthsystemstayid"),
}
# Timed as a process of its own, from before the imports to after the cohort is saved.
BUILD = """
import json, resource, sys
from sepsis_data.databases import DatabaseOptions, build_cohort
folder, out, cache, step_hours = sys.argv[1:]
cohort = build_cohort(folder, DatabaseOptions(cache=cache, step_hours=float(step_hours)))
cohort.save(out)
unit = 1 if sys.platform == "darwin" else 1024
used = resource.getrusage(resource.RUSAGE_SELF)
peak, cpu = round(used.ru_maxrss * unit / 1e9, 2), round(used.ru_utime + used.ru_stime, 1)
print(json.dumps({"stays": len(cohort.stays), "peak_gb": peak, "build_cpu_s": cpu}))
"""


def write_copies(table, pieces, shift):
    """Write `table` with other ids to each of the `pieces` that is not there yet."""
    with duckdb.connect() as db, ThreadPoolExecutor(os.cpu_count()) as pool:
        db.read_csv(str(table), all_varchar=True, sample_size=-1).create("rows")
        names = db.table("rows").columns

        def shifted(name, copy):
            if name == "uniquepid":
                return f"uniquepid || '-{copy}' AS uniquepid"
            is_id = name.lower() in IDS
            return f'"{name}"::BIGINT + {copy * shift} AS "{name}"' if is_id else f'"{name}"'

        def write(copy):
            columns = ", ".join(shifted(name, copy) for name in names)
            rows = db.cursor().sql(f"SELECT {columns} FROM rows")
            with atomic(pieces[copy]) as draft:
                rows.to_csv(str(draft), header=copy == 0, compression="none")
                draft.write_bytes(gzip.compress(draft.read_bytes(), compresslevel=6))

        list(pool.map(write, [copy for copy, piece in enumerate(pieces) if not piece.exists()]))


def pieces_of(demo, source, copies, work):
    """For each file of the enlarged database, the gzip members that it is made of."""
    files = {}
    for table in source_files(demo):
        name = table.name.partition(".")[0]
        pieces = [work / source / name / f"{copy}.gz" for copy in range(copies)]
        if not all(piece.exists() for piece in pieces):
            print(f"Writing {copies} copies of {table}", file=sys.stderr)
            write_copies(table, pieces, SHIFTS[source])
        files[table.parent.relative_to(demo) / f"{name}.csv.gz"] = pieces
    return files


def join_pieces(files, folder):
    for name, pieces in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(piece.read_bytes() for piece in pieces)


def measure(folder):
    gunzip = ["gzip", "-dc", *source_files(folder)]
    peer = seconds(lambda: subprocess.run(gunzip, stdout=subprocess.DEVNULL, check=True))
    with tempfile.TemporaryDirectory() as scratch:
        results = []

        def build(step_hours):
            arguments = (folder, f"{scratch}/{step_hours}", f"{scratch}/cache", step_hours)
            results.append(last_json_line(sys.executable, "-c", BUILD, *arguments))

        ours, rebuild = seconds(lambda: build(4)), seconds(lambda: build(2))
    times = {"gzip_s": peer, "build_s": ours, "rebuild_s": rebuild, "ratio": peer / ours}
    return {name: round(value, 2) for name, value in times.items()} | results[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--demos", type=Path, default=OPEN_DATA)
    parser.add_argument("--sources", nargs="+", choices=SHIFTS, default=list(SHIFTS))
    parser.add_argument("--copies", nargs="+", type=int, default=[60, 200])
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "sepsis-copies")
    parser.add_argument("--prepare", action="store_true", help="only write the copies")
    arguments = parser.parse_args()
    if not shutil.which("gzip"):
        sys.exit("This benchmark needs the gzip command.")
    cases = {}
    for source in arguments.sources:
        if not (demo := arguments.demos / f"{source}-demo").is_dir():
            sys.exit(f"{demo} is missing. Get it with `sepsis download`, or set --demos.")
        for copies in arguments.copies:
            files, name = pieces_of(demo, source, copies, arguments.work), f"{source} x{copies}"
            if not arguments.prepare:
                with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
                    join_pieces(files, Path(folder))
                    cases[name] = measure(folder)
                print(name, cases[name], file=sys.stderr)
    if cases:
        conclude("cohort", min(case["ratio"] for case in cases.values()), cases=cases)


if __name__ == "__main__":
    main()
