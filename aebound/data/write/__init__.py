"""A file for each format that is written. `aebound.data.writing` chooses among them."""
