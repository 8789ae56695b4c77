"""Smooth objectives without data to sample."""

import numpy as np

from .drivers import hessian_by_column, jax_lbfgs, load_jax, scan_optax, scipy_lbfgs
from .registry import no_worse, same, workload


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


# Many cheap steps on a small objective: the cost of the loop itself.
@workload(same(1e-3))
def adam_small(rng, scale, folder):
    return {"x0": rng.uniform(-1, 0, int(100 * scale))}


@adam_small.peer
def adam_small__jax(d):
    import optax

    jax, _ = load_jax()
    gradient = lambda x, _: jax.grad(rosenbrock)(x)
    run = jax.jit(lambda x: rosenbrock(scan_optax(jax, optax.adam(1e-5), gradient, x, 100_000)))
    return lambda: run(d["x0"])


# The same, with the user's own loop: one gradient call and one optimizer call a step.
@workload(same(1e-3))
def user_loop(rng, scale, folder):
    return adam_small.inputs(rng, scale, folder)


@user_loop.peer
def user_loop__jax(d):
    import optax

    jax, jnp = load_jax()
    adam = optax.adam(1e-5)

    @jax.jit
    def step(x, state):
        update, state = adam.update(jax.grad(rosenbrock)(x), state)
        return x + update, state

    def run():
        x = jnp.asarray(d["x0"])
        state = adam.init(x)
        for _ in range(20_000):
            x, state = step(x, state)
        return rosenbrock(x)

    return run


# 200 L-BFGS starts on an objective written as scalar loops; the peers get its vectorized form.
@workload(no_worse(1e-7))
def lbfgs_cluster(rng, scale, folder):
    atoms = int(27 * scale)
    side = np.arange(max(4, np.cbrt(atoms) + 1)) * 1.1
    grid = np.stack(np.meshgrid(side, side[:-1], side[:-1]), -1).reshape(-1, 3)[:atoms]
    rest = np.linalg.norm(grid[:, None] - grid, axis=2).round()
    return {"rest": rest, "starts": grid.ravel() + rng.normal(0, 0.02, (200, grid.size))}


def morse_springs(jnp, rest):
    i, j = np.triu_indices(len(rest), 1)

    def energy(x):
        r = jnp.sqrt(((x.reshape(-1, 3)[i] - x.reshape(-1, 3)[j]) ** 2).sum(1))
        return ((1 - jnp.exp(rest[i, j] - r)) ** 2).sum()

    return energy


@lbfgs_cluster.peer
def lbfgs_cluster__jax(d):
    jax, jnp = load_jax()
    solve = jax_lbfgs(jax, morse_springs(jnp, d["rest"]), 1e-5)
    run = jax.jit(lambda starts: jax.lax.map(solve, starts).min())
    return lambda: run(d["starts"])


@lbfgs_cluster.peer
def lbfgs_cluster__scipy(d):
    jax, jnp = load_jax()
    solve = scipy_lbfgs(jax, morse_springs(jnp, d["rest"]), 3e-6)
    return lambda: min(map(solve, d["starts"]))


# Total-variation smoothing of a long signal: fused elementwise work and the L-BFGS recursion.
@workload(same(1e-9))
def lbfgs_large(rng, scale, folder):
    n = int(200_000 * scale)
    return {"y": np.repeat(rng.normal(size=n // 100), 100) + rng.normal(0, 0.3, n // 100 * 100)}


def smoothing(jnp, y):
    return lambda x: 0.5 * ((x - y) ** 2).sum() + jnp.sqrt((x[1:] - x[:-1]) ** 2 + 0.01).sum()


@lbfgs_large.peer
def lbfgs_large__jax(d):
    jax, jnp = load_jax()
    run = jax_lbfgs(jax, smoothing(jnp, d["y"]), 1e-3)
    return lambda: run(d["y"])


@lbfgs_large.peer
def lbfgs_large__scipy(d):
    jax, jnp = load_jax()
    solve = scipy_lbfgs(jax, smoothing(jnp, d["y"]), 1e-4)
    return lambda: solve(d["y"])


# Exact trust-region steps from beside a saddle of low-rank factorization, 600 unknowns.
@workload(same(1e-8))
def trust_region(rng, scale, folder):
    n = int(100 * scale)
    u, noise = rng.normal(size=(n, 6)), rng.normal(0, 0.1, (n, n))
    return {"M": u @ u.T + noise + noise.T, "x0": rng.normal(0, 1e-3, (n, 6))}


@trust_region.peer
def trust_region__scipy_jax(d):
    from scipy.optimize import minimize

    jax, _ = load_jax()
    f = lambda x: ((x.reshape(-1, 6) @ x.reshape(-1, 6).T - d["M"]) ** 2).sum() / 4
    both, hessian = jax.jit(jax.value_and_grad(f)), hessian_by_column(jax, f)
    return lambda: (
        minimize(
            lambda x: tuple(map(np.asarray, both(x))),
            d["x0"].ravel(),
            jac=True,
            hess=lambda x: np.asarray(hessian(x)),
            method="trust-exact",
            options={"gtol": 1e-5},
        ).fun
    )
