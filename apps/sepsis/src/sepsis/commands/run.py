"""sepsis run RECIPE [--data DATA] [--out RUN] [--set KEY=VALUE ...]"""

from importlib import import_module
from pathlib import Path

from jsonargparse import ArgumentParser

from sepsis.commands import DATA
from sepsis.recipe import load_recipe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", help="A name from `sepsis recipes`, or a YAML file.")
    parser.add_argument("--data", help=f"{DATA} By default the recipe's own.")
    parser.add_argument("--out", help="The run's folder; by default in runs/. A rerun resumes it.")
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="Change a setting, such as encoders.sage.trainer.max_epochs=50.",
    )


def execute(recipe: str, data: str | None, out: str | None, set: list[str]) -> None:
    loaded = load_recipe(recipe, set, data)
    name = Path(recipe).stem + (f"-{Path(data).resolve().stem}" if data else "")
    folder = Path(out or f"runs/{name}")
    import_module(f"sepsis.pipelines.{loaded.pipeline}").run(loaded, folder)
    print(f"Report: {folder / 'report.html'}")
