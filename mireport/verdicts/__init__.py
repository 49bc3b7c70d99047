"""All that is decided, as plain records. Nothing here formats a number or writes a sentence."""
