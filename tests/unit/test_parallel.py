import threading
import time

from dbt.wap.core.parallel import in_parallel


def test_results_keep_their_order_when_work_turns_slow_and_moves_to_threads():
    threads = {}

    def work(number):
        threads[number] = threading.current_thread()
        time.sleep(0.2 * (number == 5))
        return -number

    assert in_parallel(work, range(100)) == [-each for each in range(100)]
    assert threads[0] is threading.current_thread() is not threads[99]
