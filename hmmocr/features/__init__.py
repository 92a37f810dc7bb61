"""From normalised ink to one vector a frame."""
