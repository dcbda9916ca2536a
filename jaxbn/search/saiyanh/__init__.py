"""The method SaiyanH, and its three phases."""
