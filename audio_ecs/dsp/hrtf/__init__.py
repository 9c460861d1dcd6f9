"""Binaural sound for headphones: head-related transfer functions, and rendering voices through them."""
