"""Print the package's requirements and those of its readers, each at its lowest version."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
declared = project["dependencies"] + project["optional-dependencies"]["io"]
# Where the readers need more than the core, their bound comes later and so counts.
pins = {each.partition(">=")[0]: each.replace(">=", "==") for each in declared}
print(*pins.values(), sep="\n")
