"""Cohort, split and scale, encoders, states, learners, choice, evaluation, report."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sepsis.analyses import Subject, run_analyses
from sepsis.pipelines.policies.choosing import Candidate, choose, ranked
from sepsis.pipelines.policies.inputs import Inputs
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.pipelines.policies.stages import Stages
from sepsis.pipelines.policies.tensors import TensorFiles
from sepsis.policies.judging import FORMAT, Judge
from sepsis.policies.policy import POLICIES, Policy, store_policies
from sepsis.report import RESULTS, publish, summary
from sepsis.running.folder import RunFolder
from sepsis.running.jobs import run_jobs
from sepsis.running.lightning_cli import silence_advice
from sepsis.settings.files import merged
from sepsis_data.cohort import Cohort
from sepsis_data.console import console
from sepsis_data.datamodules import load_parts
from sepsis_data.files import read_json
from sepsis_data.sources import fingerprint, load_cohort
from sepsis_eval.softmax_q import discounted_return, softmax_q_wis
from sepsis_rl.familiarity import Familiarity


def run(recipe: PolicyRecipe, out: Path) -> None:
    silence_advice()
    folder, data = RunFolder(out), fingerprint(recipe.data, recipe.cohort)
    folder.require_own(recipe, data)
    if not _is_finished(out):
        # All that can refuse the input runs before the folder is made.
        stages, is_stored = Stages.of(recipe, out), folder.cohort.exists()
        cohort = (
            Cohort.load(folder.cohort) if is_stored else load_cohort(recipe.data, recipe.cohort)
        )
        inputs = Inputs(recipe, cohort, stages.analyses.values())
        for limits in stages.limits.values():
            limits.table(inputs.preparation.actions)
        with folder.claimed(recipe, data):
            Pipeline(folder, stages, inputs).run()
    print(summary(read_json(out / RESULTS, FORMAT)))


def _is_finished(out: Path) -> bool:
    return all((out / name).exists() for name in (RESULTS, POLICIES, "report.html"))


class Pipeline:
    """Each step keeps its output in the run's folder, and is skipped if that is there."""

    def __init__(self, folder: RunFolder, stages: Stages, inputs: Inputs) -> None:
        self.folder, self.stages, self.inputs, self.recipe = folder, stages, inputs, inputs.recipe
        self.actions = inputs.preparation.actions
        self.files = TensorFiles(folder.private, stages, inputs)

    def run(self) -> None:
        sizes = (f"{size:,} {name}" for name, size in self.inputs.sizes.items())
        console.print(f"Stays: {', '.join(sizes)}")
        self.folder.store_cohort(self.inputs.cohort, self.inputs.split)
        self._train()
        if not _is_finished(self.folder.path):  # In a shared run, another process may have.
            self._report()

    def _train(self) -> None:
        stages, files = self.stages, self.files
        if stages.imputer:
            run_jobs([stages.imputer.job(files.unfilled())], self.recipe, self.folder)
        first = [*stages.encoders.values(), stages.behaviour]
        run_jobs([each.job(files.features()) for each in first], self.recipe, self.folder)
        second = [
            training.with_grid(self.actions.grid).job(files.states(name))
            for name, (_, training) in stages.learners.items()
        ]
        run_jobs(second, self.recipe, self.folder)

    def _report(self) -> None:
        inputs, stages = self.inputs, self.stages
        train, test = inputs.parts["train"], inputs.parts["test"]
        judge = Judge.fit(train, test, self.actions, self.recipe.seed)
        chosen = self._choose(judge)
        policies = {name: Policy.load(self.folder.path, name) for name in chosen}
        results = judge.results(test, policies)
        for row, choice in zip(results["policies"], chosen.values(), strict=True):
            row |= {"seed": choice.seed, "updates": choice.updates}
            row |= {
                "validation": asdict(choice.estimate),
                **self._paper_score(policies[row["name"]]),
            }
        results |= {"split": inputs.sizes, "refitted": self.recipe.refit}
        trainings = {name: stages.learners[name][1] for name in policies}
        subject = Subject(policies, judge, test, train, inputs.cohort, self.recipe.seed, trainings)
        results |= run_analyses(stages.analyses, subject)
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

    def _choose(self, judge: Judge) -> dict[str, Candidate]:
        """Store each learner's best checkpoint and seed on validation patients, the best first."""
        console.print("Choosing checkpoints on the validation patients")
        inputs, stages = self.inputs, self.stages
        log, best = judge.view(inputs.parts["validation"]), {}
        for name, (_, training) in stages.learners.items():
            states = load_parts(self.files.states(name))["validation"]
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
            familiarity=Familiarity.fit(self.files.stays["train"], self.files.stays["validation"]),
            imputer=stages.imputer.checkpoints[0] if stages.imputer else None,
            preparation=inputs.preparation,
            reward=self.recipe.reward,
            cohort=inputs.cohort,
        )
        return {name: best[name] for name in order}

    def _refitted(self, name: str, choice: Candidate) -> Candidate:
        """The chosen seed, trained as long again on training and validation patients together."""
        _, training = self.stages.learners[name]
        trainer = {"max_epochs": training.epoch_of(choice.checkpoint), "limit_val_batches": 0}
        stage = merged(
            training.stage, {"model": {"init_args": {"seeds": [choice.seed]}}, "trainer": trainer}
        )
        again = replace(
            training, stage=stage, folder=self.folder.path / "refit" / name, snapshots=1
        )
        again.with_grid(self.actions.grid).job(self.files.refit(name)).run()
        return replace(choice, checkpoint=again.checkpoints[-1])

    def _paper_score(self, policy: Policy) -> dict[str, Any]:
        states = load_parts(self.files.states(policy.name))["test"]
        outputs = policy.learner.outputs_in_chunks(states.observations, seed=policy.seed)
        if "q" not in outputs:
            return {}
        score = softmax_q_wis(outputs["q"], states)
        return {"softmax_q_wis": {"policy": score, "clinicians": discounted_return(states)}}
