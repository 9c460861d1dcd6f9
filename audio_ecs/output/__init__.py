"""Where mixed frames go: a device, or memory."""
