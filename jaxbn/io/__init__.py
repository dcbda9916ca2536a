"""Reading and writing results, networks, graphs and prior knowledge."""
