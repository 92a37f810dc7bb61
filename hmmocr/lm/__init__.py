"""Back-off n-gram language models."""
