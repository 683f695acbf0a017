"""Tables whose columns have types: DataFrames, Arrow's files, and records."""
