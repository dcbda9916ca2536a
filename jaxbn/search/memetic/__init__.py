"""The default method, `memetic`."""
