"""Ground truth in the layouts of public corpora and of other engines."""
