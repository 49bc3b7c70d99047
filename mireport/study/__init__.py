"""Monte Carlo studies of the battery: from a grid of conditions to rates."""
