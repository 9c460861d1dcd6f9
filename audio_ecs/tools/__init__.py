"""The command line and other aids for developers."""
