import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from subprocess import DEVNULL, Popen

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from dask_ml.wrappers import Incremental
from numpy.testing import assert_allclose, assert_array_equal
from reference import objective, table, weights_of
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_catlr import GDLogisticRegression, ImageFlattener
from sklearn_catlr._engine.data.on_dask import OnDask
from sklearn_catlr.io import ImageDataset, _load_h5, load_h5, save_h5

X, y = table(300, 12, 4)
IMAGES = np.rint(127 + 30 * X).astype(np.uint8).reshape(300, 2, 2, 3)
FIXED, AUTO = GDLogisticRegression(0.2, 8), GDLogisticRegression()


@contextmanager
def two_workers():
    """Start plain processes: a nanny that restarts a killed one can hang on closing."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, silence_logs=50, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
        ExitStack() as workers,
    ):
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        for _ in range(2):
            worker = workers.enter_context(Popen(command, stderr=DEVNULL))
            workers.callback(worker.kill)
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture(scope="module")
def client():
    with two_workers() as client:
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    on_cluster = request.param == "cluster"
    with dask.config.set(
        scheduler=request.getfixturevalue("client") if on_cluster else "threads"
    ):
        yield


def assert_same_fit(lazy, X, y, weights):
    eager = clone(lazy).fit(X, y, weights)
    if lazy.learning_rate == "auto":
        values = [objective(weights_of(m), X, y, weights, 1) for m in (lazy, eager)]
        assert_allclose(*values, rtol=1e-6)
    else:
        assert_allclose(weights_of(lazy), weights_of(eager), rtol=0, atol=1e-8)


@pytest.mark.parametrize("model", [FIXED, AUTO])
@pytest.mark.parametrize("labels", [y, y % 2])
def test_uneven_and_empty_chunks_give_the_in_memory_fit(scheduler, model, labels):
    chunked = da.from_array(X, chunks=((1, 0, 200, 99, 0), (5, 7)))
    weights = np.arange(300.0) % 3
    lazy = clone(model).fit(chunked, da.from_array(labels, 70), weights)
    assert_same_fit(lazy, X, labels, weights)
    for method in (
        "predict",
        "predict_proba",
        "predict_log_proba",
        "decision_function",
    ):
        result = getattr(lazy, method)(chunked)
        assert isinstance(result, da.Array)
        assert_allclose(result.compute(), getattr(lazy, method)(X), strict=True)


def test_a_pipeline_reads_a_file_a_chunk_at_a_time(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(_load_h5, "CHUNK_VALUES", 12 * 80)
    save_h5(tmp_path / "a.h5", ImageDataset(IMAGES, y, np.array(list("abcd"))))
    data = load_h5(tmp_path / "a.h5", lazy=True)
    assert data.images.numblocks[0] == 4
    pipe = make_pipeline(ImageFlattener(), clone(FIXED))
    with monkeypatch.context() as patch:
        patch.setattr(da.Array, "__array__", lambda *_, **__: pytest.fail("gathered"))
        predicted = pipe.fit(data.images, data.labels).predict(data.images)
    assert_same_fit(pipe[-1], IMAGES.reshape(300, -1) / 255, y, np.ones(300))
    assert_array_equal(predicted.compute(), pipe.predict(IMAGES))
    assert pipe.score(data.images, data.labels) == pipe.score(IMAGES, data.labels)


@pytest.mark.parametrize("model", [FIXED, AUTO])
def test_a_worker_killed_mid_fit_changes_nothing(model, monkeypatch):
    total, passes = OnDask._sum, iter(range(1000))

    def kill_then_total(*arguments):
        if next(passes) == 4:
            os.kill(victims.pop(), signal.SIGKILL)
        return total(*arguments)

    monkeypatch.setattr(OnDask, "_sum", kill_then_total)
    with two_workers() as client, dask.config.set(scheduler=client):
        victims = list(client.run(os.getpid).values())[:1]
        lazy = clone(model).fit(da.from_array(X, chunks=(50, -1)).persist(), y)
    assert not victims
    assert_same_fit(lazy, X, y, np.ones(300))


def test_unknown_chunk_sizes_floats_and_nan():
    images = da.from_array(IMAGES * 1.0, chunks=(100, 1, 2, 3))
    rows = ImageFlattener().fit_transform(images[da.from_array(y, 100) > 0])
    assert_allclose(rows.compute(), IMAGES[y > 0].reshape(-1, 12) / 255)
    with pytest.raises(ValueError, match="NaN"):
        clone(AUTO).fit(da.from_array(np.where(X > 2, np.nan, X), 100), y)


def test_a_dask_dataframes_columns_are_checked():
    frame = dd.from_dask_array(da.from_array(X, (100, -1)), list("abcdefghijkl"))
    with pytest.raises(ValueError, match="same order"):
        clone(FIXED).fit(frame, y).predict(frame[list("bacdefghijkl")])


@pytest.mark.parametrize("images", [IMAGES, IMAGES / 255])
def test_a_filter_may_empty_a_chunk(images):
    kept = da.arange(300, chunks=100) >= 100
    lazy = da.from_array(images, (100, 2, 2, 3))[kept]
    pipe = make_pipeline(ImageFlattener(), clone(FIXED)).fit(lazy, y[100:])
    expected = clone(pipe).fit(images[100:], y[100:]).predict_proba(images[100:])
    assert_allclose(pipe.predict_proba(lazy).compute(), expected)
    rows = images.reshape(300, -1)
    lazy = da.from_array(rows, (100, -1))[kept]
    assert_array_equal(pipe[-1].predict(lazy).compute(), pipe[-1].predict(rows[100:]))
    labels = da.from_array(y, 100)[kept]
    assert pipe[-1].score(lazy, labels) == pipe[-1].score(rows[100:], y[100:])


def test_a_dask_dataframe_may_mix_types_but_chunks_must_be_dense():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "c": y}).convert_dtypes()
    model = clone(FIXED).fit(dd.from_pandas(frame, 3), y)
    assert_allclose(model.coef_, clone(FIXED).fit(frame, y).coef_)
    with pytest.raises(TypeError, match="NumPy arrays, got csr_array"):
        model.fit(da.from_array(X, (100, -1)).map_blocks(sparse.csr_array), y)
    with pytest.raises(TypeError, match="NumPy arrays, got MaskedArray"):
        model.fit(da.ma.masked_invalid(da.from_array(X, (100, -1))), y)


def test_dask_mls_incremental_feeds_partial_fit():
    wrapper = Incremental(GDLogisticRegression(), shuffle_blocks=False)
    wrapper.fit(da.from_array(X, (50, -1)), da.from_array(y, 50), classes=range(4))
    by_hand = GDLogisticRegression()
    for rows in np.split(np.arange(300), 6):
        by_hand.partial_fit(X[rows], y[rows], classes=range(4))
    assert_allclose(wrapper.estimator_.coef_, by_hand.coef_)
