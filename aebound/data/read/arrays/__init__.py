"""Arrays, dense or sparse, and the files that hold one or several."""
