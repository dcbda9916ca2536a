"""Breaking cycles on the host, for all the cyclic graphs of a population at once."""
