"""Tables in: files, frames and arrays become integer codes."""
