"""Kernels in PyTorch.

A call on plain tensors is launched from C, and `gradients` records it if need be. Any other call
goes to `dispatch`, which turns it into the operator that `op` registers.
"""
