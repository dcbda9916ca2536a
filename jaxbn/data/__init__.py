"""Turns a file, a frame or an array into a `Table` of integer codes.

`encoding.encode` runs these steps:

1. `readers` parse the source into `Cells`, which are named columns of raw values.
2. `rows` reads each row's weight and interventions.
3. `states` turns each column into codes. It finds the markers of missing cells, asks
   `measurements` which columns measure something, and has `binning` cut those into ranges.
4. `missing` decides which rows are used, and `diagnostics` warns of doubtful columns.

A result keeps the table's `Schema`, with which `new_data` reads further rows in the same way.
"""
