"""What the user says about each row: its weight, and the variables that were set in it."""
