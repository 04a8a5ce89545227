import inspect
import io
import os
import pickle
import signal
import subprocess
import sys
import threading

import flipfit
import numpy as np
import pandas as pd
import polars
import pytest
from scipy.stats import ttest_1samp
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

SMALL = dict(rho=[0, 0.1], trials=20)


def test_keywords_are_the_command_lines_options():
    command = [
        sys.executable,
        "-m",
        "flipfit",
        "sweep",
        "--n=50,80",
        "--d=3",
        "--rho=0:0.2:0.1",
        "--intercept",
        "--format=csv",
    ]
    printed = pd.read_csv(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    result = flipfit.sweep(n=np.array([50, 80]), d=3, rho=np.linspace(0, 0.2, 3), intercept=True)
    pd.testing.assert_frame_equal(result.summary.fillna(np.nan), printed, check_dtype=False, check_like=True)
    assert "n = 80, d = 3" in pickle.loads(pickle.dumps(result)).plot("error")._repr_svg_()


def test_bad_input_raises():
    with pytest.raises(ValueError, match="0.7.*rho"):
        flipfit.sweep(rho=0.7)
    with pytest.raises(ValueError, match="huber"):
        flipfit.sweep(loss="huber")
    with pytest.raises(TypeError, match="trails"):
        flipfit.threshold(trails=3)
    with pytest.raises(ValueError, match="row 2, column a: the value is missing"):
        flipfit.sweep(pd.DataFrame({"a": [1, None, 3], "y": [0, 1, 0]}))
    with pytest.raises(ValueError, match="row 3, column a"):
        flipfit.sweep(pd.DataFrame({"a": [1, 2, "oops"], "y": [0, 1, 0]}))


@pytest.mark.parametrize(
    "options, message",
    [
        (dict(rho_negative=0.7), "'0.7' for 'rho_negative'"),
        (dict(max_rounds=2.5), "'2.5' for 'max_rounds': 2.5 is not a whole number"),
        (dict(noisy_weight=2), "'noisy_weight': it needs `clean_fraction`"),
        (dict(bandwidth=1), 'it needs `kernel="rbf"`'),
        (dict(weight_column="w"), "`weight_column` .* needs a file: give `data`"),
        (dict(independent="no"), "'independent': it must be true or false"),
        (dict(l2=[]), "'l2': it is empty"),
        (dict(tol=float("nan")), "'tol': NaN is not a finite number"),
    ],
)
def test_errors_name_keywords(options, message):
    with pytest.raises(ValueError, match=message) as raised:
        flipfit.sweep(**options)
    assert "--" not in str(raised.value)


def test_values_keep_their_meaning_whatever_their_type():
    expected = flipfit.sweep(n="50", d="3", rho="0.1,0.3", seed=str(2**64 - 1), trials="5").summary
    typed = dict(n=np.array(50), d=3.0, rho=np.float32([0.1, 0.3]), seed=np.uint64(2**64 - 1), trials=np.int8(5))
    pd.testing.assert_frame_equal(flipfit.sweep(intercept=np.False_, label=None, **typed).summary, expected)
    assert "rho_negative" in inspect.signature(flipfit.sweep).parameters and "first_trial:" in flipfit.threshold.__doc__


def test_any_column_can_be_named(data):
    frame = pd.DataFrame({"": np.argsort(data[1]), "a": data[0][:, 0], True: data[1]})
    assert (flipfit.sweep(frame, label=True, ignore=[""], **SMALL).summary.d == 1).all()


def test_every_form_of_the_data_gives_one_result(data, tmp_path):
    x, y = data[0].round(6), data[1]
    frame = pd.DataFrame(x, columns=list("abcd")).assign(y=np.where(y, "spam", "ham"))
    frame.to_csv(tmp_path / "indexed.csv.gz")
    frame.set_axis(frame.index.astype(str)).to_parquet(tmp_path / "pandas.parquet")
    polars.from_pandas(frame).write_parquet(tmp_path / "polars.parquet")
    np.savez_compressed(tmp_path / "arrays.npz", X=np.asfortranarray(x), y=y.astype(bool))
    dump_svmlight_file(x, 2 * y - 1, str(tmp_path / "rows.svm"), zero_based=False)
    expected = flipfit.sweep((x, y), **SMALL).summary
    with pytest.warns(UserWarning, match="row names"):
        for form in [frame, frame.astype({"y": "category"}), polars.from_pandas(frame), *tmp_path.iterdir()]:
            pd.testing.assert_frame_equal(flipfit.sweep(form, **SMALL).summary, expected)
    np.save(tmp_path / "matrix.npy", np.c_[x, y])
    pd.testing.assert_frame_equal(flipfit.sweep(tmp_path / "matrix.npy", label="x5", **SMALL).summary, expected)


def test_a_damaged_archive_is_refused(data, tmp_path):
    np.savez(tmp_path / "arrays.npz", X=data[0], y=data[1])
    damaged = bytearray((tmp_path / "arrays.npz").read_bytes())
    damaged[damaged.index(data[0][7].tobytes())] ^= 1
    (tmp_path / "arrays.npz").write_bytes(damaged)
    with pytest.raises(ValueError, match="checksum"):
        flipfit.sweep(tmp_path / "arrays.npz", **SMALL)


def test_held_out_metrics_are_scikit_learns(backend, data):
    (x, y), test = (part[:200] for part in data), tuple(part[200:] for part in data)
    row = flipfit.sweep((x, y), test=test, rho=0, l2=0.05, trials=1, backend=backend).summary.iloc[0]
    mean, deviation = x.mean(0), x.std(0)
    model = LogisticRegression(C=1 / (0.05 * 200), tol=1e-12).fit((x - mean) / deviation, y)
    chances = model.predict_proba((test[0] - mean) / deviation)[:, 1]
    assert row.risk == pytest.approx(log_loss(test[1], chances), abs=1e-4)
    assert row.auc == pytest.approx(roc_auc_score(test[1], chances))
    assert row.balanced_error == pytest.approx(1 - balanced_accuracy_score(test[1], chances > 0.5))
    assert row.norm == pytest.approx(np.linalg.norm(model.coef_), rel=1e-3)


def test_kept_fits_open_in_pandas_and_polars(tmp_path):
    summary = flipfit.sweep(n=100, d=3, keep="weights", out=tmp_path, **SMALL).summary
    fits = pd.read_parquet(tmp_path / "fits")
    np.testing.assert_allclose(fits.groupby("rho").risk.mean(), summary.risk, rtol=1e-12)
    np.testing.assert_allclose(np.linalg.norm(np.stack(fits.weights), axis=1), fits.norm, rtol=1e-12)
    assert polars.read_parquet(tmp_path / "fits").shape == fits.shape == (40, 19)


def test_the_other_studies(backend):
    verified = flipfit.verify(n=100, d=3, backend=backend, **SMALL)
    assert verified.passed and verified.summary.passed.all() and "tolerance" in verified.plot().svg
    assert "Candès" in flipfit.threshold(n=100, d=10, trials=20, backend=backend).plot().svg
    assert flipfit.reproduce("limits", backend=backend).passed


def test_ctrl_c_ends_a_run_and_keeps_its_work(tmp_path):
    # The thread could not see the first commit, nor send the signal, if the run held the GIL.
    def interrupt():
        while not list(tmp_path.glob("parts/*.json")):
            threading.Event().wait(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    for resumed in (False, True):
        threading.Timer(0.5 * resumed, interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            flipfit.sweep(n=400, trials=10**9, backend="cpu", out=tmp_path)
    assert len(list(tmp_path.glob("parts/*.json"))) >= 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_is_told_to_spawn():
    flipfit.sweep(n=20, d=2, **SMALL)
    if (child := os.fork()) == 0:
        try:
            flipfit.sweep(n=20, d=2, **SMALL)
        except RuntimeError as error:
            os._exit(int("spawn" not in str(error)))
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_plot_is_saved_only_as_svg(tmp_path):
    plot = flipfit.sweep(n=50, d=3, **SMALL).plot()
    with pytest.raises(ValueError, match="end the name in .svg"):
        plot.save(tmp_path / "x.pdf")
    plot.save(tmp_path / "x.SVG")
    assert [path.name for path in tmp_path.iterdir()] == ["x.SVG"]


def test_intervals_are_students_over_a_hundred_splits(data, tmp_path):
    row = flipfit.sweep(data, rho=0.2, trials=300, keep="fits", out=tmp_path).summary.iloc[0]
    by_split = pd.read_parquet(tmp_path / "fits").groupby("split").error.mean()
    assert len(by_split) == row.splits == 100
    assert (row.error_low, row.error_high) == pytest.approx(tuple(ttest_1samp(by_split, 0).confidence_interval()))
    with pytest.warns(UserWarning, match="conditional on it"):
        flipfit.sweep(data, splits=1, **SMALL)
