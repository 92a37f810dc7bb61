"""Character HMMs, graphs of their states, and dynamic programming on those graphs."""
