"""Eight processes publish at once, to shared tables and to their own, while a reader polls."""

import itertools
from contextlib import closing

from tests.support.children import CONTEXT
from tests.support.lake import ids_at, open_lake, publish_branch, stage

WRITERS = 8
SHARED = ("a.one", "a.two")


def write(root, keys, number, start):
    start.wait()
    with closing(open_lake(root, **keys)) as lake:
        stage(lake, lake.branches.open(f"own{number}", "named", "manual"), f"a.own{number}", number)
        assert publish_branch(lake, f"own{number}").publication
        for attempt in itertools.count():
            branch = lake.branches.open(f"shared{number}-{attempt}", "named", "manual")
            for name in SHARED:
                stage(lake, branch, name, number)
            outcome = publish_branch(lake, branch.name)
            if outcome.publication:
                return
            assert list(outcome.conflicts) == list(SHARED)


def publish_from_eight_processes(root, **keys):
    start = CONTEXT.Barrier(WRITERS)
    writers = [CONTEXT.Process(target=write, args=(root, keys, number, start)) for number in range(WRITERS)]
    for each in writers:
        each.start()
    with closing(open_lake(root, **keys)) as lake:
        while any(each.is_alive() for each in writers):
            main = lake.catalog.main.get(SHARED)
            assert ids_at(lake, main.get("a.one")) == ids_at(lake, main.get("a.two"))
            writers[0].join(0.05)
        assert [each.exitcode for each in writers] == [0] * WRITERS
        main = lake.catalog.main.read().relations
        assert [ids_at(lake, main[name]) for name in SHARED] == [list(range(WRITERS))] * 2
        assert [ids_at(lake, main[f"a.own{number}"]) for number in range(WRITERS)] == [[n] for n in range(WRITERS)]
