"""Time and memory to fit the evaluator and judge three policies, at MIMIC's size and ten times it.

There is no peer: the ratio is the limit of a minute over our time at the usual size.
"""

import resource
import time

import torch
from harness import conclude

from sepsis_eval import Evaluator
from sepsis_eval.study import World

LIMIT = 60


def timings(world, scale):
    other = world.log(scale * world.other, seed=1)[0]
    log, hidden = world.log(scale * world.judged, seed=2)
    best, usual = (
        torch.tensor(table[hidden]).float()
        for table in (world.truth.extreme_policy(), world.truth.clinicians)
    )
    start = time.perf_counter()
    evaluator = Evaluator.fit(other)
    fitted = time.perf_counter()
    evaluator.judge(log, {"best": best, "usual": usual, "between": (best + usual) / 2})
    judged = time.perf_counter()
    evaluator.estimate(log, [best] * 10)
    return {
        "fit": round(fitted - start, 1),
        "judge": round(judged - fitted, 1),
        "each_estimate": round((time.perf_counter() - judged) / 10, 3),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 1),
    }


if __name__ == "__main__":
    usual, tenfold = (timings(World("icu-sepsis"), scale) for scale in (1, 10))
    conclude("ope_scale", LIMIT / (usual["fit"] + usual["judge"]), usual=usual, tenfold=tenfold)
