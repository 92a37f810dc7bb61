"""From scores to the best sequence of tokens."""
