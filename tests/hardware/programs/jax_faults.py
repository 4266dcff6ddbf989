"""A JAX training loop with one planted fault, named by the argument. Prints its own time for a step."""

import pickle
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

fault = sys.argv[1]
STEPS = 105
WARM_UP = 5
WIDTH = 2048


def loss_of(weights, x):
    for weight in weights:
        x = jnp.tanh(x @ weight)
    return jnp.mean(x * x)


@jax.jit
def update(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return [weight - 1e-3 * gradient for weight, gradient in zip(weights, gradients)], loss


def augment():
    return np.sort(np.random.default_rng(0).random(2_000_000))  # host


def log_corners(weights):
    return [float(weight[0, 0]) for weight in weights]  # item


def save(weights):
    with open("checkpoint.pickle", "wb") as file:
        pickle.dump(jax.device_get(weights), file)  # checkpoint


key = jax.random.key(0)
weights = [jax.random.normal(key, (WIDTH, WIDTH)) / 50 for _ in range(12)]
x = jax.random.normal(key, (8192, WIDTH))
for step in range(STEPS):
    if step == WARM_UP:
        jax.block_until_ready(weights)
        start = time.perf_counter()
    weights, loss = update(weights, x)  # forward
    if fault == "host":
        augment()
    if fault == "item":
        log_corners(weights)
    if fault == "checkpoint" and step % 25 == 20:
        save(weights)
    if fault == "recompile" and step % 25 == 20:
        jax.jit(lambda x: jnp.sin(x).sum(axis=0) * step)(x)  # recompile
jax.block_until_ready(weights)
print(f"{fault}: {(time.perf_counter() - start) / (STEPS - WARM_UP) * 1e3:.2f} ms a step")
