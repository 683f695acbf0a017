"""Which rows belong together, and how they are split so that held-out rows are new."""
