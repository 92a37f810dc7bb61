"""From normalised ink to a score for each frame and HMM state."""
