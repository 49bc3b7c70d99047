"""The people, their answers and the scale, as every model sees them."""
