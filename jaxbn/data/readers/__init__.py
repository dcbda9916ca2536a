"""Files, frames and arrays as named columns of cells."""
