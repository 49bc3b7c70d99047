"""The sizes beyond which input is refused at once. docs/data.md lists them."""

SPEC_BYTES = 1_000_000
SPEC_VALUES = 50_000  # counted after YAML aliases are expanded
SPEC_DEPTH = 20
DATA_BYTES = 2_000_000_000
ROWS = 2_000_000
CELLS = 60_000_000  # rows times the columns that a spec names
ITEMS = 200
GROUPS = 200
WAVES = 12
CATEGORIES = 30  # of an item that is declared ordinal
MEMORY = 8_000_000_000  # bytes, for a command and all its workers
REPLICATIONS = 100_000
