"""Ways downhill. Each gives the next weights, and says why it stopped."""
