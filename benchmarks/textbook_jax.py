"""The textbook loop, compiled whole by JAX, in float64."""

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


@jax.jit
def _descend(X: jax.Array, y: jax.Array, rate: float, n_steps: int) -> tuple:
    def step(_: int, weights: tuple) -> tuple:
        w, b = weights
        dZ = (jax.nn.sigmoid(X @ w + b) - y) / len(y)
        return w - rate * (dZ @ X), b - rate * dZ.sum()

    return jax.lax.fori_loop(0, n_steps, step, (jnp.zeros(X.shape[1]), 0.0))


def descend_in_jax(
    X: np.ndarray, y: np.ndarray, rate: float, n_steps: int
) -> tuple[np.ndarray, float]:
    w, b = _descend(X, y, rate, n_steps)
    return np.asarray(w), float(b)
