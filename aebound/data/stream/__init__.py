"""Files that are too large to hold: `scan` samples and stores their rows, and `windows` serves them."""
