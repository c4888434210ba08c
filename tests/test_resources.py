"""Memory, threads, and the limits of a container."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import threadpoolctl
from reference import table
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from test_fixed_rate import peak_memory

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener
from sklearn_catlr._engine import threads
from sklearn_catlr._search.running import results_of
from sklearn_catlr._support import memory
from sklearn_catlr.io import load_image_folder, save_model


def test_a_batch_of_large_images_is_bounded_in_bytes(catlr, photos, tmp_path):
    pipe = make_pipeline(ImageFlattener(512), GDLogisticRegression(1e-6, 1))
    pipe.fit([photos / name / "0.png" for name in ("cat", "dog")], ["cat", "dog"])
    save_model(tmp_path / "a.h5", pipe)
    whole = 30 * 8 * 512 * 512 * 3
    for command in ("predict", "evaluate"):
        peak = peak_memory(lambda c=command: catlr(c, tmp_path / "a.h5", photos))
        assert whole / 30 < peak < whole / 2


def test_leaving_one_out_takes_memory_by_the_rows(monkeypatch):
    monkeypatch.setattr("sklearn_catlr._engine.plan.BATCH_BYTES", 1e6)
    search = GDLogisticRegressionCV([0.1], [1], cv=LeaveOneOut())
    assert peak_memory(lambda: search.fit(*table(1500, 2))) < 8 * 1500**2 / 3


def test_step_counts_share_one_loss_curve():
    search = GDLogisticRegressionCV([0.01], range(20, 2001, 20))
    assert peak_memory(lambda: search.fit(*table())) < 8 * 100 * 1000 * 5


@pytest.mark.parametrize(
    "grid", [([0.01], [10**7]), (None, None, np.logspace(-1, 1, 900))]
)
def test_an_interrupt_stops_every_thread_of_a_search(grid):
    X, y = table(3000, 100, 5)
    before = threading.active_count(), threadpoolctl.threadpool_info()
    # A shell's background jobs ignore the signal, and the search would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        GDLogisticRegressionCV(*grid, n_jobs=2).fit(X, y)
    timer.join()
    assert time.monotonic() - start < 10  # the whole search would take minutes
    assert (threading.active_count(), threadpoolctl.threadpool_info()) == before


def test_work_on_a_background_thread_outlives_the_main_one(photos):
    code = """if True:
        import sys, threading, numpy as np
        from sklearn_catlr import GDLogisticRegressionCV
        from sklearn_catlr.io import load_image_folder
        def work():
            threading.main_thread().join()
            X = np.random.default_rng(0).normal(size=(8000, 500))
            search = GDLogisticRegressionCV(alphas=[1.0], cv=2, n_jobs=2)
            search.fit(X, X[:, 0] > 0)
            print(search.best_score_ > 0.9, len(load_image_folder(sys.argv[1]).images))
        threading.Thread(target=work).start()
    """
    done = subprocess.run([sys.executable, "-c", code, photos], capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"True", b"30"], b"")


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/memory.max": "max",
            "sys/fs/cgroup/pod/memory.max": "500000000",
            "sys/fs/cgroup/pod/memory.current": "450000000",
            "sys/fs/cgroup/pod/memory.stat": "anon 1\ninactive_file 50000000",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/abc\n1:cpu:/",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "500000000",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "450000000",
            "sys/fs/cgroup/memory/memory.stat": "total_inactive_file 50000000",
        },
    ],
)
def test_a_containers_memory_is_what_counts(files, photos, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "ROOT", tmp_path)
    with pytest.raises(ValueError, match=r"0\.4 GB of memory, and 0\.1 GB is free"):
        load_image_folder(photos, size=2000)


class PerThreadBlas:
    """Stands in for MKL."""

    user_api, internal_api, filepath, prefix = "blas", "mkl", "libmkl.so", "libmkl"

    def __init__(self, default):
        self.default, self.local = default, threading.local()

    @property
    def num_threads(self):
        return getattr(self.local, "limit", self.default)

    def set_num_threads(self, limit):
        self.local.limit = limit

    def info(self, **options):
        return {"user_api": "blas", "prefix": "libmkl", "num_threads": self.num_threads}


@pytest.fixture
def machine(monkeypatch):
    def pretend(cores, *libraries):
        controller = threadpoolctl.ThreadpoolController()
        controller.lib_controllers = list(libraries)
        monkeypatch.setattr(threads, "cores", lambda: cores)
        monkeypatch.setattr(threads, "_blas", lambda: controller)
        monkeypatch.setattr(
            threads, "_per_thread_blas", threads._per_thread_blas.__wrapped__
        )

    return pretend


def test_a_containers_cores_are_what_counts(machine):
    blas = PerThreadBlas(64)
    machine(3, blas)
    assert threads.threads_allowed() == 3
    with threads.blas_for(1e9):
        assert blas.num_threads == 3


def test_a_blas_that_cannot_be_seen_leaves_us_the_cores(machine, monkeypatch):
    machine(8)
    assert threads.threads_allowed() == 8
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "2")
    assert threads.threads_allowed() == 2


def test_every_worker_limits_a_per_thread_blas(machine):
    blas = PerThreadBlas(4)
    machine(4, blas)
    with threads.thread_map(4) as run:
        assert run(lambda _: blas.num_threads, range(4)) == [1] * 4
    assert blas.num_threads == 4


def test_workers_share_the_cores(machine):
    machine(8, PerThreadBlas(8))
    tasks = [lambda report: threads.threads_allowed()] * 6
    with results_of(tasks, 4) as shares:
        assert list(shares) == [2] * 6
