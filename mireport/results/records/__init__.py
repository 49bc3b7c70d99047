"""One frozen record type per table. A table's columns, its check and its JSON Schema all follow from the type."""
