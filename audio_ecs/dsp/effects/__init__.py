"""The kernels of bus effects. `parts` has what they are made of, and `slot` what is done for all of them."""
