"""Time the package beside Elephant: ``python -m benchmarks.run [SECTION ...]``."""

import argparse

from asset.backends.choice import devices_of
from asset.core.threads import thread_count
from benchmarks import (
    breadth,
    defaults,
    headline,
    interfaces,
    matching,
    reading,
    resident,
    starts,
    stepwise,
    workflows,
)
from benchmarks.measure import gpus

SECTIONS = {
    section.__name__: section
    for section in (
        headline.joint,
        headline.kernels,
        resident.resident,
        stepwise.steps,
        stepwise.comparisons,
        headline.montecarlo,
        headline.search,
        headline.inputs,
        defaults.real,
        defaults.defaults,
        matching.matching,
        workflows.workflows,
        headline.memory,
        starts.first,
        starts.compiling,
        breadth.stages,
        breadth.searches,
        reading.reading,
        interfaces.recordings,
        interfaces.results,
        interfaces.figures,
        interfaces.commands,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--slow", action="store_true", help="add the rows that take minutes")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"unknown sections: {', '.join(unknown)}")
    devices = [f"{api}: {devices_of(api)[0].device.model}" for api in gpus()]
    print(f"{thread_count()} cores", *devices, sep="; ")
    for name in arguments.sections or SECTIONS:
        print(f"\n== {name}: {SECTIONS[name].__doc__}", flush=True)
        SECTIONS[name](arguments.slow)


if __name__ == "__main__":
    main()
