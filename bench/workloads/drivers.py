"""The loops that several workloads run their JAX and SciPy peers in."""

import numpy as np


def load_jax(x64=True):
    import jax

    jax.config.update("jax_enable_x64", x64)
    return jax, jax.numpy


def scan_optax(jax, optimizer, gradient, params, steps=None, batches=None):
    import optax

    def step(carry, batch):
        x, state = carry
        update, state = optimizer.update(gradient(x, batch), state)
        return (optax.apply_updates(x, update), state), None

    return jax.lax.scan(step, (params, optimizer.init(params)), batches, length=steps)[0][0]


def jax_lbfgs(jax, f, tol):
    import optax

    optimizer, value_and_grad = optax.lbfgs(), optax.value_and_grad_from_state(f)

    def step(carry):
        x, state = carry
        value, g = value_and_grad(x, state=state)
        update, state = optimizer.update(g, state, x, value=value, grad=g, value_fn=f)
        return x + update, state

    def going(carry):
        count, g = (optax.tree.get(carry[1], key) for key in ("count", "grad"))
        return (count == 0) | ((count < 5000) & (g @ g > tol**2))

    return jax.jit(lambda x: f(jax.lax.while_loop(going, step, (x, optimizer.init(x)))[0]))


def scipy_lbfgs(jax, f, largest_entry):
    from scipy.optimize import minimize

    both = jax.jit(jax.value_and_grad(f))
    options = {"gtol": largest_entry, "ftol": 0, "maxiter": 5000}
    f_and_g = lambda x: tuple(map(np.asarray, both(x)))
    return lambda x0: minimize(f_and_g, x0, jac=True, method="L-BFGS-B", options=options).fun


def hessian_by_column(jax, f):
    def hessian(x, *data):
        product = jax.linearize(lambda x: jax.grad(f)(x, *data), x)[1]
        return jax.lax.map(product, jax.numpy.eye(len(x)))

    return jax.jit(hessian)
