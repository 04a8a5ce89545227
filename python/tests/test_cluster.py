import os
import signal
import threading

import flipfit
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream


def local_cluster(workers, threads):
    return LocalCluster(n_workers=workers, threads_per_worker=threads, host="127.0.0.1", dashboard_address=None)


@pytest.fixture
def client():
    with local_cluster(2, 1) as cluster, Client(cluster) as client:
        yield client


def test_a_killed_worker_loses_and_doubles_nothing(client, tmp_path):
    options = dict(n=[400, 2000], trials=2000, backend="cpu")
    victim, finished = next(iter(client.run(os.getpid).values())), threading.Event()

    def kill_midway():
        while not list(tmp_path.glob("parts/*.json")):
            finished.wait(0.02)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_midway, daemon=True)
    killer.start()
    spread = flipfit.sweep(client=client, out=tmp_path, **options).summary
    assert not killer.is_alive()
    pd.testing.assert_frame_equal(spread, flipfit.sweep(**options).summary, rtol=1e-12, atol=0)
    pd.testing.assert_frame_equal(spread, flipfit.sweep(out=tmp_path, **options).summary, rtol=1e-12, atol=0)


def test_data_and_threshold_studies_are_spread_too(client, data):
    for study, options in [
        (flipfit.sweep, dict(data=data, loss=["hinge", "square"])),
        (flipfit.threshold, dict(n=100, d=9)),
    ]:
        pd.testing.assert_frame_equal(
            study(client=client, trials=30, **options).summary, study(trials=30, **options).summary
        )


def test_workers_take_the_folders_options(client, tmp_path):
    options = dict(n=60, d=3, rho=0.2, seed=5)
    flipfit.sweep(trials=10, out=tmp_path, **options)
    spread = flipfit.sweep(client=client, trials=30, out=tmp_path).summary
    pd.testing.assert_frame_equal(spread, flipfit.sweep(trials=30, **options).summary)


def test_workers_that_join_later_get_their_share():
    options = dict(n=[400, 2000], trials=6000, backend="cpu")
    with local_cluster(1, 1) as cluster, Client(cluster) as client, get_task_stream(client) as stream:
        cluster.scale(2)
        spread = flipfit.sweep(client=client, **options).summary
    assert len({task["worker"] for task in stream.data if "run" in str(task["key"])}) == 2
    pd.testing.assert_frame_equal(spread, flipfit.sweep(**options).summary, rtol=1e-12, atol=0)


def test_a_workers_threads_share_its_backend(backend):
    options = dict(n=60, d=3, rho=0.2, trials=100, backend=backend)
    with local_cluster(1, 3) as cluster, Client(cluster, set_as_default=False) as client:
        spread = flipfit.sweep(client=client, **options).summary
    pd.testing.assert_frame_equal(spread, flipfit.sweep(**options).summary, rtol=1e-12, atol=0)
