"""Runs JAX functions on the engine."""

from ._jit import jit as jit
