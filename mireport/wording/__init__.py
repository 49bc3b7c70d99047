"""Every sentence that results.json holds, worded from records of what has been decided."""
