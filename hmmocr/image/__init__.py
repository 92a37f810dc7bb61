"""From a scanned line to normalised ink."""
