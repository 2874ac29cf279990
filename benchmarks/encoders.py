"""Every encoder's time and memory, on 128 stays of 20 and of 336 steps. Name some to time those.

Each has its config's sizes, 34 + 4 features and 25 actions. Times are process time on one thread:
the best of three at 20 steps, and one run at 336. `advance` is the time to step through whole
stays. Memory is the growth of the peak resident size over a training step, in a process of its
own. The peer is the default `advance`, which encodes the history again, on the 20-step stays.
"""

import multiprocessing
import pkgutil
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch
import yaml
from harness import ROOT, conclude

from sepsis_data.trajectories import Trajectories
from sepsis_encoders.encoder import Encoder

STAYS, SHORT, LONG = 128, 20, 336
CONFIGS = ROOT / "configs" / "encoders"


def cohort(steps):
    rows, lengths = STAYS * steps, torch.full((STAYS,), steps)
    actions, static = torch.randint(25, (rows,)), torch.randn(STAYS, 4)
    return Trajectories.of(torch.randn(rows, 34), actions, lengths, 25, static=static)


def build(name):
    model = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())["model"]
    kind = pkgutil.resolve_name(model["class_path"])
    return kind(n_features=34, n_static=4, n_actions=25, **model["init_args"])


def train(encoder, optimizer, stays):
    optimizer.zero_grad()
    encoder.objective(stays)[0].backward()
    optimizer.step()


@torch.no_grad()
def roll_out(advance, stays):
    memory = None
    for step in range(stays.lengths[0]):
        rows = stays.first + step
        _, memory = advance(
            stays.observations[rows], stays.static, stays.previous_actions[rows], memory
        )


def milliseconds(work, rounds):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(name):
    torch.manual_seed(0)
    encoder, short, long = build(name), cohort(SHORT), cohort(LONG)
    works = [
        partial(train, encoder, encoder.configure_optimizers()),
        encoder.encode,
        partial(roll_out, encoder.advance),
    ]
    row = [milliseconds(partial(work, short), 3) for work in works]
    peer = milliseconds(partial(roll_out, partial(Encoder.advance, encoder), short), 1)
    before = peak_megabytes()
    row.append(milliseconds(partial(works[0], long), 1))
    memory = peak_megabytes() - before
    row += [milliseconds(partial(work, long), 1) for work in works[1:]]
    return [*row, memory], peer / row[2]


def main():
    torch.set_num_threads(1)
    build("ae").configure_optimizers()  # Its first use imports much: do that once, before forking.
    names, ratios = sys.argv[1:] or sorted(path.stem for path in CONFIGS.glob("*.yaml")), []
    columns = [f"{w}, {n} (ms)" for n in (SHORT, LONG) for w in ("train", "encode", "advance")]
    print("| Config |", " | ".join(columns), f"| memory, {LONG} (MB) |")
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            row, ratio = process.submit(measure, name).result()
        cells = (f"{each:,.{int(each < 10)}f}" for each in row)
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
        ratios.append(ratio)
    conclude("encoders", min(ratios))


if __name__ == "__main__":
    main()
