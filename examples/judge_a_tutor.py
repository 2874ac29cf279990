"""sepsis-eval alone, on a problem that is not medical: which lessons should a tutor give?

A pupil has a level from 0 to 3, and gets an easy or a hard lesson three times. Hard lessons work
from level 2 up, and easy ones below. The exam is passed more often at a higher level.
"""

import torch
from torch.nn.functional import one_hot

from sepsis_data.trajectories import Trajectories
from sepsis_eval import Evaluator

LESSONS = 3


def teach(tutor, pupils):
    """A log of whole courses. `survived` is any outcome of 0 or 1, here the exam."""
    level, levels, lessons = torch.randint(3, (pupils,)), [], []
    for _ in range(LESSONS):
        lesson = torch.multinomial(tutor(level), 1)[:, 0]
        levels.append(level)
        lessons.append(lesson)
        is_learned = torch.rand(pupils) < 0.1 + 0.6 * (lesson == (level >= 2))
        level = (level + is_learned).clamp(max=3)
    return Trajectories.of(
        observations=torch.stack(levels, 1).reshape(-1, 1).float(),
        actions=torch.stack(lessons, 1).flatten(),
        lengths=torch.full((pupils,), LESSONS),
        n_actions=2,
        survived=torch.rand(pupils) < 0.1 + 0.25 * level,
    )


def guessing(level):
    return torch.full((len(level), 2), 0.5)


def adapting(level):
    return one_hot((level >= 2).long(), 2).float()


torch.manual_seed(0)
log = teach(guessing, 3000)
results = Evaluator.fit().judge(log, {"adapting": adapting(log.observations[:, 0])}, fqe=False)
[found], truth = results["policies"], float(teach(adapting, 200_000).survived.mean())
print(f"Logged pass rate: {results['clinicians']['value']:.3f}")
print(f"Adapting: {found['low']:.3f} to {found['high']:.3f}, {found['verdict']}; truly {truth:.3f}")
