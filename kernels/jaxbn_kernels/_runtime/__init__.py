"""What all kernels share: packed bits, random numbers, and work in chunks or on many devices."""
