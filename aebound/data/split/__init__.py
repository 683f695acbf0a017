"""Divide the rows so that the held-out ones are as new as the next file's.

`choice` decides which split suits the data, and `sides` carries it out. The evidence comes from `copies`,
`independence`, `order` and `left_out_columns`.

A unit is a set of rows that stays on one side: a row with its copies, a block or a group. Points are the rows
as `copies.Sketch` gives them, which is how they are compared.
"""
