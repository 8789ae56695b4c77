"""Training a network, and the curvature of its loss."""

import numpy as np

from .drivers import hessian_by_column, load_jax, scan_optax
from .registry import no_worse, same, workload


def network(rng, rows, sizes, dtype):
    inputs, hidden, classes = sizes
    x = rng.normal(size=(rows, inputs))
    teacher = np.tanh(x @ rng.normal(size=(inputs, 32)) / np.sqrt(inputs))
    y = np.eye(classes)[(teacher @ rng.normal(size=(32, classes))).argmax(1)]
    w1 = rng.normal(size=(inputs, hidden)) / np.sqrt(inputs)
    w2 = rng.normal(size=(hidden, classes)) / np.sqrt(hidden)
    arrays = {"X": x, "Y": y, "W1": w1, "b1": np.zeros(hidden), "W2": w2, "b2": np.zeros(classes)}
    return {name: array.astype(dtype) for name, array in arrays.items()}


def weights(d):
    return {name: d[name] for name in ("W1", "b1", "W2", "b2")}


def jax_network_loss(jax, p, x, y):
    z = jax.numpy.tanh(x @ p["W1"] + p["b1"]) @ p["W2"] + p["b2"]
    return (jax.nn.logsumexp(z, 1) - (z * y).sum(1)).mean()


def flat_network_loss(d):
    jax, _ = load_jax()
    from jax.flatten_util import ravel_pytree

    x0, unravel = ravel_pytree(weights(d))
    return jax, lambda x, a, b: jax_network_loss(jax, unravel(x), a, b), x0


# Adam on a 784-128-10 network in float32, 1,000 batches of 128.
@workload(no_worse(0.15))
def mlp_train(rng, scale, folder):
    return network(rng, 64_000, (int(784 * scale), 128, 10), np.float32)


def two_epochs():
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(64_000) for _ in range(2)]).reshape(1000, 128)


@mlp_train.peer
def mlp_train__jax(d):
    import optax

    jax, jnp = load_jax(x64=False)

    @jax.jit
    def run(p, x, y, order):
        gradient = lambda p, i: jax.grad(jax_network_loss, 1)(jax, p, x[i], y[i])
        return jax_network_loss(
            jax, scan_optax(jax, optax.adam(1e-3), gradient, p, None, order), x, y
        )

    x, y = jnp.asarray(d["X"]), jnp.asarray(d["Y"])
    return lambda: run(weights(d), x, y, two_epochs())


@mlp_train.peer
def mlp_train__torch(d):
    import torch

    x, y = torch.from_numpy(d["X"]), torch.from_numpy(d["Y"].argmax(1))

    def run():
        w1, b1, w2, b2 = p = [torch.tensor(w, requires_grad=True) for w in weights(d).values()]
        logits = lambda x: torch.addmm(b2, torch.addmm(b1, x, w1).tanh(), w2)
        optimizer = torch.optim.Adam(p, 1e-3, fused=True)
        for i in torch.from_numpy(two_epochs()):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(x.index_select(0, i)), y[i]).backward()
            optimizer.step()
        with torch.no_grad():
            return torch.nn.functional.cross_entropy(logits(x), y)

    return run


# Twenty Adam updates of ten million float32 parameters from a given gradient: memory-bound.
@workload(same(1e-3))
def adam_update(rng, scale, folder):
    return {"g": rng.standard_normal(int(10_000_000 * scale), np.float32)}


@adam_update.peer
def adam_update__torch(d):
    import torch

    def run():
        x = torch.zeros(len(d["g"]))
        x.grad = torch.from_numpy(d["g"])
        optimizer = torch.optim.Adam([x], 1e-3, fused=True)
        for _ in range(20):
            optimizer.step()
        return abs(x[0])

    return run


# The full Hessian of a 1,000-parameter network and all its eigenvalues; the figure is the least.
@workload(same(1e-8))
def classify_dense(rng, scale, folder):
    return network(rng, 500, (20, int(38 * scale), 5), np.float64)


@classify_dense.peer
def classify_dense__jax(d):
    jax, loss, x0 = flat_network_loss(d)
    hessian = jax.jit(jax.hessian(loss))
    return lambda: np.linalg.eigvalsh(hessian(x0, d["X"], d["Y"]))[0]


@classify_dense.peer
def classify_dense__jax_by_column(d):
    jax, loss, x0 = flat_network_loss(d)
    hessian = hessian_by_column(jax, loss)
    return lambda: np.linalg.eigvalsh(hessian(x0, d["X"], d["Y"]))[0]


# The least Hessian eigenvalue of a 100,000-parameter network, matrix-free.
@workload(same(1e-5))
def spectrum_large(rng, scale, folder):
    return network(rng, 1000, (int(784 * scale), 128, 10), np.float64)


@spectrum_large.peer
def spectrum_large__jax_arpack(d):
    from scipy.sparse.linalg import LinearOperator, eigsh

    jax, loss, x0 = flat_network_loss(d)
    a, b = jax.numpy.asarray(d["X"]), jax.numpy.asarray(d["Y"])
    linearize = jax.jit(lambda x, a, b: jax.linearize(lambda x: jax.grad(loss)(x, a, b), x)[1])
    apply = jax.jit(lambda product, v: product(v))

    def run():
        product = linearize(x0, a, b)
        operator = LinearOperator(
            (len(x0),) * 2, lambda v: np.array(apply(product, v)), dtype=float
        )
        start = np.random.default_rng(0).normal(size=len(x0))
        return eigsh(operator, 1, which="SA", tol=1e-4, v0=start)[0][0]

    return run
