"""Cohort, split and scale, encoders, states, learners, choice, evaluation, report."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor

from sepsis.judging import FORMAT as RESULTS_FORMAT
from sepsis.judging import Judge
from sepsis.lightning_cli import silence_advice
from sepsis.pipelines.policies.choosing import choose
from sepsis.pipelines.policies.recipe import PolicyRecipe
from sepsis.pipelines.policies.stages import Stages
from sepsis.policy import FORMAT, POLICIES, Policy
from sepsis.report import RESULTS, publish, summary
from sepsis.run_folder import RunFolder
from sepsis_data.cohort import Cohort
from sepsis_data.console import console
from sepsis_data.datamodules import Parts, load_parts, save_parts
from sepsis_data.features import choose_features
from sepsis_data.files import atomic, read_json, write_json
from sepsis_data.page import cohort_page
from sepsis_data.preparation import Preparation
from sepsis_data.sources import fingerprint, load_cohort
from sepsis_data.split import PARTS, split_patients
from sepsis_encoders.encoder import Encoder
from sepsis_eval.softmax_q import discounted_return, softmax_q_wis
from sepsis_eval.weights import logged
from sepsis_rl.learner import Learner


def run(recipe: PolicyRecipe, out: Path) -> None:
    silence_advice()
    folder, data = RunFolder(out), fingerprint(recipe.data, recipe.cohort)
    folder.require_own(recipe, data)
    if not all((out / name).exists() for name in (RESULTS, POLICIES, "report.html")):
        stages = Stages.of(recipe, out)
        is_stored = folder.cohort.exists()
        cohort = (
            Cohort.load(folder.cohort) if is_stored else load_cohort(recipe.data, recipe.cohort)
        )
        # All that can refuse the input has run before the folder is made.
        pipeline = Pipeline(recipe, folder, stages, cohort)
        with folder.claimed(recipe, data):
            pipeline.run()
    print(summary(read_json(out / RESULTS, RESULTS_FORMAT)))


class Pipeline:
    def __init__(
        self, recipe: PolicyRecipe, folder: RunFolder, stages: Stages, cohort: Cohort
    ) -> None:
        self.recipe, self.folder, self.stages, self.cohort = recipe, folder, stages, cohort
        self.split = split_patients(cohort.stays, recipe.split, recipe.seed)
        self.parts = {name: cohort.select(self.split == name) for name in PARTS}
        features = choose_features(recipe.features, cohort.columns)
        self.preparation = Preparation.fit(self.parts["train"], *features, recipe.bins)

    def run(self) -> None:
        sizes = ", ".join(f"{len(part.stays):,} {name}" for name, part in self.parts.items())
        console.print(f"Cohort of {len(self.cohort.stays):,} stays: {sizes}")
        self._store_cohort()
        for training in self.stages.encoders.values():
            training.run(self.features_file)
        for encoder, training in self.stages.learners.values():
            training.run(self._states_file(encoder))
        chosen = self._choose()
        policies = {each["name"]: Policy.load(self.folder.path, each["name"]) for each in chosen}
        results = self.judge.results(self.parts["test"], policies)
        for row, choice in zip(results["policies"], chosen, strict=True):
            row |= {key: choice[key] for key in ("seed", "updates", "validation")}
            row |= self._paper_score(policies[row["name"]])
        results["split"] = {name: len(part.stays) for name, part in self.parts.items()}
        publish(
            self.folder.path,
            results,
            self.cohort,
            self.preparation.actions,
            encoders={name: each.history for name, each in self.stages.encoders.items()},
            learners={name: each.history for name, (_, each) in self.stages.learners.items()},
        )

    @cached_property
    def judge(self) -> Judge:
        return Judge.fit(
            self.parts["train"], self.parts["test"], self.preparation.actions, self.recipe.seed
        )

    @cached_property
    def features_file(self) -> Path:
        path = self.folder.private / "features.pt"
        if not path.exists():
            save_parts({name: self.preparation(part) for name, part in self.parts.items()}, path)
        return path

    @cached_property
    def propensities(self) -> dict[str, Tensor]:
        """b of the logged actions, for the scores during training."""
        if (cloning := self.stages.behaviour) is None:
            logs = {name: self.judge.view(self.parts[name]) for name in PARTS[1:]}
            return {name: self.judge.evaluator.propensities(log) for name, log in logs.items()}
        cloning.run(self.features_file)
        model, features = Learner.restore(cloning.checkpoints[0]), load_parts(self.features_file)
        return {
            name: logged(model(features[name].states).mean(0), features[name], 1.0)
            for name in PARTS[1:]
        }

    def _store_cohort(self) -> None:
        if not self.folder.cohort.exists():
            self.cohort.save(self.folder.cohort, {"cohort.html": cohort_page(self.cohort)})
        with atomic(self.folder.split) as draft:
            self.cohort.stays[["stay", "patient"]].assign(part=self.split).to_parquet(
                draft, index=False
            )

    def _states_file(self, name: str) -> Path:
        path = self.folder.private / "states" / f"{name}.pt"
        if not path.exists():
            encoder = Encoder.restore(self.stages.encoders[name].checkpoints[0])
            states: Parts = {
                part: replace(encoder.encode(stays), propensities=self.propensities.get(part))
                for part, stays in load_parts(self.features_file).items()
            }
            save_parts(states, path)
        return path

    def _choose(self) -> list[dict[str, Any]]:
        """Write each learner's best checkpoint and seed on validation patients, the best first."""
        console.print("Choosing checkpoints on the validation patients")
        log, root, chosen = self.judge.view(self.parts["validation"]), self.folder.path, []
        for name, (encoder, training) in self.stages.learners.items():
            states = load_parts(self._states_file(encoder))["validation"].observations
            best = choose(training.checkpoints, states, log, self.judge.evaluator)
            paths = {
                "encoder": self.stages.encoders[encoder].checkpoints[0],
                "learner": best.checkpoint,
            }
            files = {role: path.relative_to(root).as_posix() for role, path in paths.items()}
            chosen.append((best.merit, {"name": name, **files, **best.description}))
        ranked = [entry for _, entry in sorted(chosen, key=lambda each: each[0], reverse=True)]
        content = {
            "format": FORMAT,
            "source": self.cohort.source,
            "settings": self.cohort.settings,
            "preparation": self.preparation.to_dict(),
            "policies": ranked,
        }
        write_json(root / POLICIES, content)
        return ranked

    def _paper_score(self, policy: Policy) -> dict[str, Any]:
        states = replace(policy.encode(self.parts["test"]), propensities=self.propensities["test"])
        if (q := policy.learner.outputs(states.observations).get("q")) is None:
            return {}
        score = softmax_q_wis(q[policy.learner.seeds.index(policy.seed)], states)
        return {"softmax_q_wis": {"policy": score, "clinicians": discounted_return(states)}}
