"""Trainings that do not depend on each other, spread over cores, GPUs or a job array.

Every worker walks the same list, and takes each training that nobody has locked. So a worker that
dies loses nothing: the process that started it finishes its training, or meets the same error.
"""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

import torch
from filelock import Timeout

from sepsis.running.folder import RunFolder
from sepsis.running.lightning_cli import silence_advice
from sepsis.running.training import Training
from sepsis.settings.recipe import Recipe
from sepsis_data.threads import threads_at_most

Job = tuple[Training, Path]
"""A training, and the file that it trains on."""


def run_jobs(jobs: Sequence[Job], recipe: Recipe, folder: RunFolder) -> None:
    """Return once every job is done, whoever did it. Put the longest first."""
    workers = _workers([training for training, _ in jobs], recipe)
    threads = max(1, torch.get_num_threads() // workers)
    waiting = [job for job in jobs if not job[0].is_done]
    spawn = multiprocessing.get_context("spawn").Process
    others = [
        spawn(target=_assist, args=(waiting, worker, threads), daemon=True)
        for worker in range(1, min(workers, len(waiting)))
    ]
    with folder.open_to_others() if recipe.shared else nullcontext(), threads_at_most(threads):
        for each in others:
            each.start()
        try:
            _take_free(waiting, worker=0)
            for training, source in waiting:
                training.run(source)
        finally:
            for each in others:
                each.kill()
                each.join()


def even_share(jobs: int, places: int) -> int:
    """How many workers to start. Three jobs on two cores end sooner together than in two rounds."""
    return jobs if jobs <= 1.5 * places else places


def _workers(trainings: Sequence[Training], recipe: Recipe) -> int:
    if not trainings or any(each.hardware.processes > 1 for each in trainings):
        return 1
    if recipe.workers != "auto":
        return min(recipe.workers, len(trainings))
    return even_share(len(trainings), min(each.hardware.places for each in trainings))


def _take_free(jobs: Sequence[Job], worker: int) -> None:
    for training, source in jobs:
        with suppress(Timeout):
            training.run(source, worker, wait=False)


def _assist(jobs: Sequence[Job], worker: int, threads: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["TTY_COMPATIBLE"] = "0"  # Lines, since two processes cannot share a progress bar.
    torch.set_num_threads(threads)
    silence_advice()
    with suppress(Exception, KeyboardInterrupt, SystemExit):
        _take_free(jobs, worker)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
