import os
import signal
import threading

import flipfit
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture
def client():
    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**options) as cluster, Client(cluster) as client:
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
