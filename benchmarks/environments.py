"""Each peer's own Python environment, made by uv outside the checkout, since their dependencies clash with ours."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

SPARK = f"pyspark=={version('pyspark')}"  # the Spark that moocrec runs on, so that only the methods differ
REQUIREMENTS = {
    "mllib": [SPARK, "numpy", "pandas", "pyarrow"],
    "replay": [SPARK, "replay-rec[spark]==0.22.*"],
    "rectools": ["rectools[torch]==0.19.*", "torch==2.13.0", "pyarrow<22"],  # a newer pyarrow needs NumPy 2
}
OLDER_PYTHONS = {"rectools": "3.11"}
"""For the peers that do not run on moocrec's Python. uv fetches one that the machine lacks."""


def python_of(name: str, cache: Path) -> Path:
    """The environment's interpreter, after installing whatever it lacks."""
    installed_by_script = Path(__file__).parents[1] / ".uv" / "bin"
    uv = shutil.which("uv") or shutil.which("uv", path=installed_by_script)
    if not uv:
        sys.exit("The peers are installed with uv. Run scripts/install, which fetches it.")
    folder = cache / "environments" / name
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", OLDER_PYTHONS.get(name, sys.executable), folder], check=True)
    # PyPI's torch for Linux brings gigabytes of CUDA: take the CPU build, from pip's wheel folder if it has one.
    wheels = os.environ.get("PIP_FIND_LINKS")
    source = ["--find-links", wheels] if wheels else ["--torch-backend", "cpu"]
    install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", str(python), *source]
    subprocess.run([*install, *REQUIREMENTS[name]], check=True, cwd=folder)
    return python
