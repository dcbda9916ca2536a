"""Pure JAX kernels: arrays in, arrays out, on any device.

Call them under `jax.enable_x64(True)`: exact sums need 64 bits. Graphs are boolean
`adjacency[parent, child]` matrices, and a population stacks them as `[pop, node, node]`.
"""
