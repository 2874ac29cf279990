"""dBCQ against d3rlpy's DiscreteBCQ as in learners.py, on one thread and on all."""

import numpy as np
import torch
from harness import conclude
from learners import compare, transitions

stays, ratios = transitions(), []
for threads in sorted({1, torch.get_num_threads()}):
    torch.set_num_threads(threads)
    ratios.append(compare("bcq", stays))
three, one = np.min(ratios, axis=0)
conclude("bcq", three, one_seed=round(one, 2))
