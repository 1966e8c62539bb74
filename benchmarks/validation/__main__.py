"""Run the validation and write its page: ``python -m benchmarks.validation [SECTION ...]``."""

import argparse
import json
import multiprocessing
import os
import subprocess
import time
from pathlib import Path

from asset.core.threads import thread_count
from benchmarks.measure import use_one_core
from benchmarks.validation import page
from benchmarks.validation.cells import SECTIONS, run_job

RESULTS = Path(__file__).with_name("results.json")


def package_commit() -> str:
    """The last commit that changed the package, which must hold no other change."""

    def git(*words: str) -> str:
        folder = Path(__file__).parents[2]
        return subprocess.check_output(["git", *words, "--", "asset"], cwd=folder, text=True)

    if git("status", "--porcelain"):
        raise SystemExit("the package has changes that are not committed")
    return git("log", "-1", "--format=%h").strip()


def run(sections: list[str], results: dict, arguments: argparse.Namespace) -> None:
    """Add seeds to ``results``. They are counted in order, so a time limit favours no outcome."""
    jobs, commit, commits = [], package_commit(), results.setdefault("commits", {})
    for section in sections:
        if not arguments.resume or commits.get(section) != commit:
            results.pop(section, None)
        commits[section] = commit
        for name, cell in SECTIONS[section].items():
            counts = results.setdefault(section, {}).setdefault(name, {"seeds": 0})
            jobs += [(section, name, seed) for seed in range(counts["seeds"], cell.seeds)]
    jobs.sort(key=lambda job: (sections.index(job[0]), job[2]))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    deadline = time.monotonic() + arguments.seconds
    with multiprocessing.get_context("spawn").Pool(arguments.processes, use_one_core) as pool:
        outcomes = pool.imap(run_job, jobs)
        for done in range(len(jobs)):
            try:
                (section, name, _), counts = outcomes.next(max(deadline - time.monotonic(), 0))
            except multiprocessing.TimeoutError:
                print(f"stopped after {done} of {len(jobs)} data sets; --resume goes on")
                return
            totals = results[section][name]
            for key, count in (counts | {"seeds": 1}).items():
                if isinstance(count, list):
                    totals[key] = totals.get(key, []) + count
                else:
                    count = round(float(count), 4) if isinstance(count, float) else int(count)
                    totals[key] = totals.get(key, 0) + count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"by default all of {', '.join(SECTIONS)}")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the file of counts")
    parser.add_argument("--resume", action="store_true", help="keep the seeds of this commit")
    parser.add_argument("--processes", type=int, default=thread_count())
    parser.add_argument("--seconds", type=float, default=1e6, help="stop after this long")
    parser.add_argument("--page", action="store_true", help="run nothing, only write the page")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    if not arguments.page:
        try:
            run(arguments.sections or list(SECTIONS), results, arguments)
        finally:
            lines = [
                f' "{section}": {{\n'
                + ",\n".join(f'  "{name}": {json.dumps(counts)}' for name, counts in cells.items())
                + "\n }"
                for section, cells in sorted(results.items())
            ]
            arguments.results.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    if arguments.page or arguments.results == RESULTS:
        commits = results.get("commits", {})
        newest = commits.get((arguments.sections or list(SECTIONS))[0])
        if stale := [each for each in SECTIONS if not newest or commits.get(each) != newest]:
            raise SystemExit(f"the page is made from one commit. Run these too: {' '.join(stale)}")
        page.write(results, newest)


if __name__ == "__main__":
    main()
