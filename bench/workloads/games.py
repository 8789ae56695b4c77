"""Bilinear games over simplices."""

import numpy as np

from .drivers import load_jax
from .registry import below, same, workload


# Projected extragradient on a 300 x 300 game over simplices, 2,000 steps; the last iterate's gap.
@workload(same(1e-6))
def extragradient(rng, scale, folder):
    return {"A": rng.normal(size=(int(300 * scale),) * 2)}


def extragradient_step(xp, a, x, y):
    def simplex(v):
        shifts = (xp.cumsum(xp.sort(v)[::-1]) - 1) / xp.arange(1, len(v) + 1)
        return xp.maximum(v - shifts.max(), 0)

    u, v = simplex(x - 0.02 * (a @ y)), simplex(y + 0.02 * (x @ a))
    return simplex(x - 0.02 * (a @ v)), simplex(y + 0.02 * (u @ a))


def game_gap(a, x, y):
    return (x @ a).max() - (a @ y).min()


@extragradient.peer
def extragradient__jax(d):
    jax, jnp = load_jax()
    start = (jnp.ones(len(d["A"])) / len(d["A"]),) * 2
    solve = lambda a: jax.lax.fori_loop(0, 2000, lambda _, z: extragradient_step(jnp, a, *z), start)
    run = jax.jit(lambda a: game_gap(a, *solve(a)))
    return lambda: run(d["A"])


@extragradient.peer
def extragradient__numpy(d):
    def run():
        x = y = np.ones(len(d["A"])) / len(d["A"])
        for _ in range(2000):
            x, y = extragradient_step(np, d["A"], x, y)
        return game_gap(d["A"], x, y)

    return run


# A 500 x 500 matrix game to a duality gap of 1e-6, by any method.
@workload(below(1e-6))
def matrix_game(rng, scale, folder):
    return {"A": rng.normal(size=(int(500 * scale),) * 2)}


def highs_game(a, method):
    from scipy.optimize import linprog

    n = len(a)
    cost, rows = np.r_[np.zeros(n), 1], np.c_[a.T, -np.ones(n)]
    bounds = [(0, None)] * n + [(None, None)]
    lp = linprog(cost, rows, np.zeros(n), [1 - cost], [1], bounds, method=method)
    return game_gap(a, lp.x[:n], -lp.ineqlin.marginals)


@matrix_game.peer
def matrix_game__highs_ipm(d):
    return lambda: highs_game(d["A"], "highs-ipm")


@matrix_game.peer
def matrix_game__highs_simplex(d):
    return lambda: highs_game(d["A"], "highs-ds")
