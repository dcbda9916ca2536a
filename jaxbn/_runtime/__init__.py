"""The machine that a run is on: devices, the clock, signals, files and compiled programs."""
