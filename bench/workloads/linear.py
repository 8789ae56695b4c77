"""Linear models, and reading their data."""

import os
import shutil
from pathlib import Path

import numpy as np

from .drivers import load_jax
from .registry import same, workload


def labels(rng, margins):
    return np.where(rng.random(len(margins)) < 1 / (1 + np.exp(-margins)), 1.0, -1.0)


def logistic_value(a, b, x, l2):
    return np.logaddexp(0, -b * (a @ x)).mean() + l2 / 2 * x @ x


def text_like_matrix(rng, rows, columns, per_row):
    from scipy import sparse
    from sklearn.preprocessing import normalize

    column = (columns * rng.random(rows * per_row) ** 3).astype(np.int32)
    row = np.repeat(np.arange(rows, dtype=np.int32), per_row)
    return normalize(sparse.csr_matrix((rng.random(len(row)), (row, column)), (rows, columns)))


def write_libsvm(rng, path, rows, columns):
    from sklearn.datasets import dump_svmlight_file

    a = text_like_matrix(rng, rows, columns, 75)
    a.data = a.data.round(7)
    dump_svmlight_file(a, labels(rng, a @ rng.normal(0, 5, columns)), str(path), zero_based=False)


def read_sparse(path):
    from sklearn.datasets import load_svmlight_file

    a, b = load_svmlight_file(path)
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    return {"A": a, "b": b}


# SVRG, one sample a step, on a loss that the user wrote.
@workload(same(1e-6))
def svrg_custom(rng, scale, folder):
    a = rng.normal(size=(int(20_000 * scale), 50)) / np.sqrt(50)
    return {"A": a, "b": labels(rng, a @ rng.normal(0, 2, 50))}


@svrg_custom.peer
def svrg_custom__jax(d):
    jax, jnp = load_jax()
    n = len(d["b"])
    loss = lambda x, a, b: jax.nn.softplus(-b * (a @ x)).mean() + 0.5e-4 * x @ x
    g = jax.grad(loss)

    @jax.jit
    def run(a, b, order):
        def epoch(anchor, rows):
            mean = g(anchor, a, b)
            step = lambda x, i: (x - 0.1 * (g(x, a[i], b[i]) - g(anchor, a[i], b[i]) + mean), None)
            return jax.lax.scan(step, anchor, rows)[0], None

        return loss(jax.lax.scan(epoch, jnp.zeros(50), order)[0], a, b)

    a, b = jnp.asarray(d["A"]), jnp.asarray(d["b"])
    return lambda: run(a, b, np.random.default_rng(0).integers(0, n, (20, n)))


# Twenty passes of SAGA over sparse text-like data.
@workload(same(1e-5))
def saga_sparse(rng, scale, folder):
    write_libsvm(rng, folder / "saga_sparse.svm", int(50_000 * scale), 47_000)
    return {}


@saga_sparse.peer
def saga_sparse__sklearn(d):
    from sklearn.linear_model import LogisticRegression

    a, b = read_sparse(d["folder"] / "saga_sparse.svm").values()
    model = LogisticRegression(solver="saga", fit_intercept=False, tol=0, max_iter=20)
    return lambda: logistic_value(a, b, model.fit(a, b).coef_[0], 1 / len(b))


# Dense logistic regression with correlated features, to eight digits, by any method.
@workload(same(1e-8))
def logistic_dense(rng, scale, folder):
    a = rng.normal(size=(int(200_000 * scale), 100)) * np.logspace(0, -1.5, 100)
    a = a @ np.linalg.qr(rng.normal(size=(100, 100)))[0]
    return {"A": a, "b": labels(rng, a @ rng.normal(size=100))}


def sklearn_logistic(d, solver, tol):
    from sklearn.linear_model import LogisticRegression

    a, b = d["A"], d["b"]
    model = LogisticRegression(solver=solver, fit_intercept=False, tol=tol, max_iter=1000)
    return lambda: logistic_value(a, b, model.fit(a, b).coef_[0], 1 / len(b))


@logistic_dense.peer
def logistic_dense__sklearn_newton(d):
    return sklearn_logistic(d, "newton-cholesky", 1e-6)


@logistic_dense.peer
def logistic_dense__sklearn_lbfgs(d):
    return sklearn_logistic(d, "lbfgs", 3e-7)


# The same on a real sparse data set, a9a.
@workload(same(1e-8))
def logistic_a9a(rng, scale, folder):
    shutil.copy(Path(os.environ.get("OPTLUA_DATA", "$OPTLUA_DATA"), "libsvm/a9a"), folder / "a9a")
    return {}


@logistic_a9a.peer
def logistic_a9a__sklearn_newton(d):
    return sklearn_logistic(read_sparse(d["folder"] / "a9a"), "newton-cholesky", 1e-7)


@logistic_a9a.peer
def logistic_a9a__liblinear(d):
    return sklearn_logistic(read_sparse(d["folder"] / "a9a"), "liblinear", 1e-5)


# Reading a LIBSVM file of 3.7 million entries; the figure is their sum.
@workload(same(1e-10))
def read_libsvm(rng, scale, folder):
    write_libsvm(rng, folder / "read_libsvm.svm", int(50_000 * scale), 47_000)
    return {}


@read_libsvm.peer
def read_libsvm__sklearn(d):
    from sklearn.datasets import load_svmlight_file

    return lambda: load_svmlight_file(d["folder"] / "read_libsvm.svm")[0].sum()
