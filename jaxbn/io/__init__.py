"""InputTable and writing results, networks, graphs and prior knowledge."""
