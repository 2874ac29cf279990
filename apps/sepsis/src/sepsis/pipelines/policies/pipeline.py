"""Cohort, split and scale, encoders, states, learners, choice, evaluation, report."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from sepsis.analyses import Subject, run_analyses
from sepsis.config_files import merged
from sepsis.jobs import run_jobs
from sepsis.judging import FORMAT, Judge
from sepsis.lightning_cli import silence_advice
from sepsis.pipelines.policies.choosing import Candidate, choose, ranked
from sepsis.pipelines.policies.inputs import Inputs
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.pipelines.policies.stages import Stages
from sepsis.policy import POLICIES, Policy, store_policies
from sepsis.report import RESULTS, publish, summary
from sepsis.run_folder import RunFolder
from sepsis_data.cohort import Cohort
from sepsis_data.console import console
from sepsis_data.datamodules import Parts, load_parts, save_parts
from sepsis_data.files import read_json
from sepsis_data.sources import fingerprint, load_cohort
from sepsis_data.trajectories import Trajectories
from sepsis_encoders.encoder import Encoder
from sepsis_encoders.imputer import Imputer
from sepsis_eval.softmax_q import discounted_return, softmax_q_wis
from sepsis_eval.weights import logged
from sepsis_rl.familiarity import Familiarity
from sepsis_rl.learner import Learner


def run(recipe: PolicyRecipe, out: Path) -> None:
    silence_advice()
    folder, data = RunFolder(out), fingerprint(recipe.data, recipe.cohort)
    folder.require_own(recipe, data)
    if not all((out / name).exists() for name in (RESULTS, POLICIES, "report.html")):
        # All that can refuse the input runs before the folder is made.
        stages, is_stored = Stages.of(recipe, out), folder.cohort.exists()
        cohort = (
            Cohort.load(folder.cohort) if is_stored else load_cohort(recipe.data, recipe.cohort)
        )
        inputs = Inputs(recipe, cohort)
        for limits in stages.limits.values():
            limits.table(inputs.preparation.actions)
        with folder.claimed(recipe, data):
            Pipeline(folder, stages, inputs).run()
    print(summary(read_json(out / RESULTS, FORMAT)))


class Pipeline:
    """Each step keeps its output in the run's folder, and is skipped if that is there."""

    def __init__(self, folder: RunFolder, stages: Stages, inputs: Inputs) -> None:
        self.folder, self.stages, self.inputs, self.recipe = folder, stages, inputs, inputs.recipe
        self.actions = inputs.preparation.actions

    def run(self) -> None:
        inputs, stages = self.inputs, self.stages
        sizes = {name: len(part.stays) for name, part in inputs.parts.items()}
        console.print("Stays: " + ", ".join(f"{size:,} {name}" for name, size in sizes.items()))
        self.folder.store_cohort(inputs.cohort, inputs.split)
        if not (features := self.folder.private / "features.pt").exists():
            save_parts(self.stays, features)
        first = [(each, features) for each in [*stages.encoders.values(), stages.behaviour]]
        run_jobs(first, self.recipe, self.folder)
        second = [
            (training.with_grid(self.actions.grid), self._learners_file(name))
            for name, (_, training) in stages.learners.items()
        ]
        run_jobs(second, self.recipe, self.folder)
        judge = Judge.fit(
            inputs.parts["train"], inputs.parts["test"], self.actions, self.recipe.seed
        )
        chosen = self._choose(judge)
        policies = {name: Policy.load(self.folder.path, name) for name in chosen}
        results = judge.results(inputs.parts["test"], policies)
        for row, choice in zip(results["policies"], chosen.values(), strict=True):
            row |= {"seed": choice.seed, "updates": choice.updates}
            row |= {
                "validation": asdict(choice.estimate),
                **self._paper_score(policies[row["name"]]),
            }
        results |= {"split": sizes, "refitted": self.recipe.refit}
        trainings = {name: stages.learners[name][1] for name in policies}
        test, train = inputs.parts["test"], inputs.parts["train"]
        subject = Subject(policies, judge, test, train, inputs.cohort, self.recipe.seed, trainings)
        results |= run_analyses(inputs.analyses, subject)
        results["encoders"] = {
            name: {"val_loss": each.best_loss} for name, each in stages.encoders.items()
        }
        publish(
            self.folder.path,
            results,
            inputs.cohort,
            self.actions,
            encoders=stages.encoders,
            learners=stages.learners,
        )

    @cached_property
    def imputer(self) -> Imputer | None:
        if (training := self.stages.imputer) is None:
            return None
        if not (path := self.folder.private / "unfilled.pt").exists():
            save_parts(self.inputs.stays, path)
        run_jobs([(training, path)], self.recipe, self.folder)
        return Imputer.restore(training.checkpoints[0])

    @cached_property
    def stays(self) -> Parts:
        """Each part as the encoders see it."""
        return {name: self._filled(each) for name, each in self.inputs.stays.items()}

    def _filled(self, stays: Trajectories) -> Trajectories:
        return self.imputer.fill(stays) if self.imputer else stays

    @cached_property
    def propensities(self) -> dict[str, Tensor]:
        """b of the logged actions by the clone, for the scores during training."""
        clone = Learner.restore(self.stages.behaviour.checkpoints[0])
        parts = self.stays.items()
        return {name: logged(clone(each.states).mean(0), each, 1.0) for name, each in parts}

    def _encoder(self, name: str) -> Encoder:
        return Encoder.restore(self.stages.encoders[name].checkpoints[0])

    def _states_file(self, name: str) -> Path:
        path = self.folder.private / "states" / f"{name}.pt"
        if not path.exists():
            encoder = self._encoder(name)
            states = {
                part: replace(encoder.encode(stays), propensities=self.propensities[part])
                for part, stays in self.stays.items()
            }
            save_parts(states, path)
        return path

    def _learners_file(self, name: str) -> Path:
        """Its encoder's states, with its own limits if it has any."""
        shared, limits = self._states_file(self.stages.learners[name][0]), self.stages.limits[name]
        if limits == self.recipe.limits:
            return shared
        if not (path := shared.parent / "limited" / f"{name}.pt").exists():
            parts = {
                part: replace(states, allowed=limits.allowed(self.inputs.parts[part], self.actions))
                for part, states in load_parts(shared).items()
            }
            save_parts(parts, path)
        return path

    def _choose(self, judge: Judge) -> dict[str, Candidate]:
        """Store each learner's best checkpoint and seed on validation patients, the best first."""
        console.print("Choosing checkpoints on the validation patients")
        inputs, stages = self.inputs, self.stages
        log, best = judge.view(inputs.parts["validation"]), {}
        for name, (_, training) in stages.learners.items():
            states = load_parts(self._learners_file(name))["validation"]
            best[name] = choose(training.checkpoints, states, log, judge.evaluator)
        order = ranked(best, self.recipe.prefer)
        if self.recipe.refit:
            best[order[0]] = self._refitted(order[0], best[order[0]])
        store_policies(
            self.folder.path,
            {
                name: (
                    stages.encoders[stages.learners[name][0]].checkpoints[0],
                    best[name].checkpoint,
                    best[name].seed,
                    stages.limits[name],
                )
                for name in order
            },
            clinicians=stages.behaviour.checkpoints[0],
            familiarity=Familiarity.fit(self.stays["train"], self.stays["validation"]),
            imputer=stages.imputer and stages.imputer.checkpoints[0],
            preparation=inputs.preparation,
            reward=self.recipe.reward,
            cohort=inputs.cohort,
        )
        return {name: best[name] for name in order}

    def _refitted(self, name: str, choice: Candidate) -> Candidate:
        """The chosen seed, trained as long again on training and validation patients together."""
        encoder, training = self.stages.learners[name]
        path = self.folder.private / "states" / "refit" / f"{encoder}.pt"
        if not path.exists():
            cohort = self.inputs.cohort.select(np.isin(self.inputs.split, ("train", "validation")))
            allowed = self.stages.limits[name].allowed(cohort, self.actions)
            both = replace(self._filled(self.inputs.prepared(cohort)), allowed=allowed)
            states = self._encoder(encoder).encode(both)
            save_parts({"train": states, "validation": states, "test": states}, path)
        trainer = {"max_epochs": training.epoch_of(choice.checkpoint), "limit_val_batches": 0}
        stage = merged(
            training.stage, {"model": {"init_args": {"seeds": [choice.seed]}}, "trainer": trainer}
        )
        again = replace(
            training, stage=stage, folder=self.folder.path / "refit" / name, snapshots=1
        )
        again.with_grid(self.actions.grid).run(path)
        return replace(choice, checkpoint=again.checkpoints[-1])

    def _paper_score(self, policy: Policy) -> dict[str, Any]:
        states = load_parts(self._learners_file(policy.name))["test"]
        if (q := policy.learner.outputs(states.observations).get("q")) is None:
            return {}
        score = softmax_q_wis(q[policy.learner.seeds.index(policy.seed)], states)
        return {"softmax_q_wis": {"policy": score, "clinicians": discounted_return(states)}}
