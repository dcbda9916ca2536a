"""Parsers that turn files, frames and arrays into `Cells`. `sources.load` picks one."""
