"""Many trees: the losses that they minimise."""
