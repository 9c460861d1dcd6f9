"""Compiled signal processing, and the means of writing it."""
