"""`make gpu-check`: every method of the preset `paper` on this machine's GPU, in minutes."""
