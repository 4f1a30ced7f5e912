"""Sparse matrices, caps on memory, MPI communicators and Dask arrays."""

import os
import signal
import sys
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from scipy import sparse

import samebits as sb
from samebits.sklearn import LogisticRegression
from support import LOANS, MODEL, fit, generate, generate_sparse, mpirun, output_of, write_libsvm

pytestmark = pytest.mark.filterwarnings("ignore:(filled|dropped|the target)")


def file_of(model):
    model.save("python.safetensors")
    return Path("python.safetensors").read_bytes()


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_every_sparse_format_gives_the_commands_fingerprint(form):
    x, y = generate_sparse("binary", 500, 900)
    model = sb.fit(x.asformat(form), y)
    assert model.fingerprint == fit(write_libsvm(x, y))["fingerprint"]
    for other in (model, sb.load(MODEL)):
        np.testing.assert_array_equal(other.predict(x.asformat(form)), model.predict(x.toarray()))


def test_duplicates_zeros_and_order_change_nothing_and_stay_as_they_were():
    plain = sparse.csr_array([[1.0, 0, 3], [0, 0, 0], [2, 1, 0]])
    odd = sparse.csr_array(([1.0, 1, 2, 0, 1, 2], [2, 0, 2, 1, 1, 0], [0, 3, 4, 6]), (3, 3))
    assert file_of(sb.fit(odd, [0, 1, 1])) == file_of(sb.fit(plain.astype(np.int8), [0, 1, 1]))
    assert odd.indices.tolist() == [2, 0, 2, 1, 1, 0]


def test_bad_sparse_matrices():
    x, y = generate_sparse("binary", 50, 9)
    model = sb.fit(x, y)
    with pytest.raises(sb.Error, match="has 8 columns, but the model takes 9"):
        model.predict(x[:, :8])
    x.data[x.indptr[7]] = np.nan
    with pytest.raises(sb.Error, match=r'X, row 8, column "x\d": the value is missing'):
        sb.fit(x, y)
    assert sb.fit(x, y, missing="drop").summary["rows"] == 49
    x.indices[-1] = 9
    with pytest.raises(sb.Error, match="out of order or of range"):
        sb.fit(x, y)


def test_sparse_rows_with_weights_and_an_exposure_reach_the_dense_optimum():
    x, y = generate_sparse("count", 900, 40)
    options = {
        "objective": "count:poisson",
        "weight": np.arange(900) % 3,
        "exposure": 1 + np.arange(900) % 2,
    }
    ours, dense = sb.fit(x, y, **options), sb.fit(x.toarray(), y, **options)
    np.testing.assert_allclose(ours.coef, dense.coef, atol=1e-8)
    exposure = options["exposure"]
    np.testing.assert_array_equal(*(ours.predict(X, exposure=exposure) for X in (x, x.toarray())))
    np.testing.assert_allclose(
        ours.predict(x, exposure=exposure), dense.predict(x, exposure=exposure)
    )


def test_an_estimator_keeps_wide_rows_sparse():
    x, y = generate_sparse("binary", 40_000, 400_000, per_row=3)  # Dense, they would take 128 GB.
    model = LogisticRegression(tol=1e-3).fit(x, y)
    np.testing.assert_allclose(
        model.decision_function(x), x @ model.coef_[0] + model.intercept_, atol=1e-12
    )


def test_a_cap_on_memory():
    x, y = generate("multi", 5000, 8)
    before = x.copy()
    for data, options in (
        (x, {"y": y}),
        (sparse.csr_array(x), {"y": y}),
        (LOANS, {"target": "outcome"}),
    ):
        with sb.using(memory="400KB"):
            capped = file_of(sb.fit(data, **options))
        assert capped == file_of(sb.fit(data, **options))
    np.testing.assert_array_equal(x, before)
    with sb.using(memory=1000), pytest.raises(sb.Error, match="memory is too small"):
        sb.fit(x, y)


ON_RANKS = """
import sys, warnings
import numpy as np, samebits as sb
from mpi4py import MPI
from scipy import sparse

warnings.simplefilter("ignore")
comm, rng = MPI.COMM_WORLD, np.random.default_rng(0)
x, y = rng.normal(size=(3000, 5)), rng.choice(["a", "b"], 3000)
x[5, 2], y[-1] = np.nan, "z"
own = slice(*[0, 0, 7, 2950, 2950, 3000][comm.rank :][:2])
wide = sparse.random_array((3000, 2000), density=0.004, format="csr", rng=rng)
for data, options in ((x, {}), (wide, {}), (x, {"hidden": 4, "max_iter": 5})):
    shared = sb.fit(data[own], y[own], weight=np.arange(3000)[own] % 3 + 1, comm=comm, **options)
    alone = sb.fit(data, y, weight=np.arange(3000) % 3 + 1, **options)
    assert shared._own.serialise() == alone._own.serialise()
    assert shared.summary["ranks"] == 5
assert sb.fit(sys.argv[1], target="outcome", comm=comm).fingerprint == sys.argv[2]

rows = x.tolist()
rows[2990][0] = None  # Only one rank then has objects.
assert sb.fit(rows[own] or x[:0], y[own], comm=comm).fingerprint == sb.fit(rows, y).fingerprint

x[2900, 1] = np.inf
stray = np.array([*map(str, range(2999)), "?"])
for data, cause in (
    (x[own], "row 2901"),
    (x[own] if comm.rank != 3 else [1], "has the shape"),
    ({"z": stray[own]}, "is not a number"),
):
    try:
        sb.fit(data, y[own], comm=comm)
    except sb.Error as error:
        assert cause in str(error), error
    else:
        raise SystemExit("no error")
print("done")
"""


def test_a_communicator_with_uneven_and_empty_shards():
    expected = fit(LOANS, "--target=outcome")["fingerprint"]
    program = [sys.executable, "-m", "mpi4py", "-c", ON_RANKS, LOANS, expected]
    assert output_of(*mpirun(5), *program).count("done") == 5


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


ROWS = np.arange(3000)
CHUNKS = (1, 0, 700, 1999, 300)
PROBLEMS = {
    "dense": {"objective": "multi:softprob", "weight": (ROWS > 700) * (ROWS % 3), "l2": 0},
    "offset": {"objective": "count:poisson", "offset": np.sin(ROWS), "categorical": 0, "l1": 1},
    "network": {"hidden": 4, "max_iter": 4, "dtype": "f32"},
}


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("name", PROBLEMS)
def test_dask_arrays_with_any_chunks(name):
    x, y = generate("multi", 3000, 5)
    x[:, 0], x[2999, 1] = ROWS // 1400, np.nan
    model = sb.fit(da.from_array(x, (CHUNKS, 2)), da.from_array(y, 1000), **PROBLEMS[name])
    alone = sb.fit(x, y, **PROBLEMS[name])
    assert file_of(model) == file_of(alone)
    assert model.summary["warnings"] == alone.summary["warnings"]


@pytest.mark.usefixtures("cluster")
def test_sparse_chunks_unknown_sizes_and_text_labels():
    x, y = generate_sparse("binary", 3000, 2000)
    labels = np.array(["no", "yes"])[y.astype(int)]
    lazy = da.from_array(sparse.csr_matrix(x), (CHUNKS, -1), asarray=False)
    assert file_of(sb.fit(lazy, labels, max_iter=6)) == file_of(sb.fit(x, labels, max_iter=6))
    dense = x[:, :4].toarray()
    kept = da.from_array(dense, 900)[da.from_array(ROWS % 3 > 0, 900)]
    assert file_of(sb.fit(kept, y[ROWS % 3 > 0])) == file_of(
        sb.fit(dense[ROWS % 3 > 0], y[ROWS % 3 > 0])
    )


def test_dask_labels_that_spell_numbers_are_classes():
    x, y = generate("multi", 600, 3)
    labels = y.astype(int).astype(str)
    expected = file_of(sb.fit(x, labels))
    for given in (labels, da.from_array(labels, 100)):
        assert file_of(sb.fit(da.from_array(x, 250), given)) == expected


def test_dask_errors_name_the_row_and_wide_rows_are_fetched():
    x, y = generate("binary", 300, 2000)
    with pytest.warns(UserWarning, match="fetched from the workers"):
        assert (
            sb.fit(da.from_array(x, 100), y, max_iter=2).fingerprint
            == sb.fit(x, y, max_iter=2).fingerprint
        )
    x[250, 1] = np.inf
    with pytest.raises(sb.Error, match='X, row 251, column "x1"'):
        sb.fit(da.from_array(x, 100), y)


def test_a_killed_dask_worker_is_recomputed(cluster, monkeypatch):
    from samebits._dask import RemoteRows

    x, y = generate("binary", 3000, 5)
    run, passes = RemoteRows.run, []

    def kill_and_run(self, stage):
        passes.append(stage)
        if len(passes) == 6:
            address = max((held := cluster.has_what()), key=lambda worker: len(held[worker]))
            assert any("_join" in str(key) for key in held[address])
            os.kill(cluster.run(os.getpid)[address], signal.SIGKILL)
            time.sleep(0.1)
        return run(self, stage)

    monkeypatch.setattr(RemoteRows, "run", kill_and_run)
    assert file_of(sb.fit(da.from_array(x, 500), y)) == file_of(sb.fit(x, y))
    assert len(passes) > 6
