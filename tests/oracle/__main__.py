"""Plays random histories against the engine: `python -m tests.oracle --help`."""

import argparse
import gc
import importlib
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.oracle import script
from tests.oracle.draw import draw
from tests.oracle.regressions import EVERY, RELEASED
from tests.oracle.shrink import shrink
from tests.oracle.truth import PROMISES, watching
from tests.oracle.world.world import play


def shrunk(history, promise, driver):
    return shrink(history, lambda each: getattr(play(each, driver)[1], "promise", None) == promise)


def show(history, driver, *, transcript):
    world, broken = play(history, driver)
    print(history, *(world.transcript if transcript else ()), f"=> {broken or 'Every promise held.'}\n", sep="\n")
    if broken and broken.__cause__:
        traceback.print_exception(broken.__cause__, limit=-6, file=sys.stdout)
    return broken


def search(driver, seeds, options):
    found, counts, seen, start = Counter(), Counter(), set(), time.process_time()
    for done, seed in enumerate(seeds, 1):
        world, broken = play(history := draw(seed), driver)
        counts.update(world.counts)
        if broken:
            found[broken.promise] += 1
            if found[broken.promise] <= options.show:
                history = shrunk(history, broken.promise, driver)
                if history not in seen:
                    seen.add(history)
                    print(f"Seed {seed} breaks `{broken.promise}`:")
                    show(history, driver, transcript=options.transcript)
        if done % 1000 == 0 or done == len(seeds):
            spent = (time.process_time() - start) * 1000 / done
            print(
                f"{done} histories to seed {seed}, {spent:.1f} ms each, {dict(counts)}, broken: {dict(found)}",
                flush=True,
            )
    return found


def regress(driver, *, should_break):
    """Returns the names of those that do otherwise."""
    wrong = []
    for name, (promise, history) in (
        RELEASED if should_break else {name: (None, each) for name, each in EVERY.items()}
    ).items():
        with watching(*[promise] * should_break):
            broken = play(history, driver)[1]
        print(f"{name}: {str(broken).splitlines()[0] if broken else 'Every promise held.'}")
        if (broken and broken.promise) != promise:
            wrong.append(name)
    print(f"Not as expected: {wrong}" if wrong else "All are as expected.")
    return wrong


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.oracle")
    parser.add_argument("--driver", default="main", choices=["main", "released"])
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, help="The first. Default: a fresh one.")
    parser.add_argument("--shard", default="1/1", help="2/4 plays the second quarter of the seeds.")
    parser.add_argument("--real", action="store_true", help="On SQLite files, SQLAlchemy and Avro.")
    parser.add_argument("--show", type=int, default=1, help="How many histories to shrink for each broken promise.")
    parser.add_argument("--only", nargs="+", default=(), choices=PROMISES, help="Overlook the other promises.")
    parser.add_argument("--transcript", action="store_true", help="Print what the product said.")
    parser.add_argument("--script", type=Path, help="Play the history in this file, as a failure printed it.")
    parser.add_argument("--regressions", action="store_true", help="The release has to fail each, and main none.")
    options, first_seed = parser.parse_args(), time.time_ns() // 1000
    driver = importlib.import_module(f"tests.oracle.drivers.{options.driver}").Driver(real=options.real)
    gc.freeze()
    gc.set_threshold(50_000)
    with driver, watching(*options.only):
        if options.regressions:
            return regress(driver, should_break=options.driver == "released")
        if options.script:
            return show(eval(options.script.read_text(), vars(script).copy()), driver, transcript=True)
        first = first_seed if options.seed is None else options.seed
        shard, shards = map(int, options.shard.split("/"))
        print(f"Seeds from {first}, shard {options.shard}", flush=True)
        return search(driver, range(first + shard - 1, first + options.histories, shards), options)


if __name__ == "__main__":
    sys.exit(bool(main()))
