import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("folder", sorted(ROOT.glob("packages/*")), ids=lambda path: path.name)
def test_the_bundle_covers_each_package(folder):
    bundle, package = project(ROOT), project(folder)
    assert package["version"] == bundle["version"]
    for requirement in package["dependencies"]:
        is_sibling = requirement.startswith("sepsis-") and requirement.endswith(
            f"=={bundle['version']}"
        )
        assert is_sibling or requirement in bundle["dependencies"]


@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_outside_the_checkout(route, ward, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    flags = ["--no-deps", "--no-index", "--no-build-isolation"]
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        subprocess.run([*pip, "wheel", *flags, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *flags, "--target", "site", source], check=True)
    settings = "'trainer.max_epochs=1', 'learners.bcq.model.updates_per_epoch=5'"
    code = (
        "import sys; sys.path = ['site', *(p for p in sys.path if not p.endswith('/src'))];"
        "from sepsis.main import main;"
        f"main(['run', 'quickstart', '--data', {str(ward)!r}, '--out', 'run', '--set', {settings}])"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "Treatment policy report" in Path("run/report.html").read_text()
