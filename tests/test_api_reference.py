import re
from pathlib import Path

import asset


def test_the_reference_lists_every_public_name():
    page = (Path(__file__).parents[1] / "doc" / "api.rst").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\.\. auto\w+:: (\w+)(?:\(\))?$", page, re.MULTILINE))
    assert listed == set(asset.__all__)
