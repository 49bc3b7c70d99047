"""What `mireport init` guesses and writes."""
