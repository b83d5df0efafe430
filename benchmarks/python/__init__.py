"""The Python package against PyTorch and JAX. It runs in the environment that has them."""
