"""Which columns of a table are features, and which way round it stands."""
