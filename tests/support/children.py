"""Processes that start in milliseconds, as they are forked from one that has imported everything."""

import multiprocessing

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.support.crashes", "pyiceberg.io.pyarrow", "psycopg"])


def exit_codes(work, *argument_lists):
    """Runs `work` once for each list, all at the same time."""
    processes = [CONTEXT.Process(target=work, args=each) for each in argument_lists]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]
