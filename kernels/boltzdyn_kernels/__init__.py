"""Compiled kernels of boltzdyn, and the only code that knows the device.

This package is internal: the public interface is what `boltzdyn` exports.
"""
