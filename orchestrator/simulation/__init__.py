"""The nodes as Ray actors, and the network and virtual time between them."""
