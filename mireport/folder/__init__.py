"""The output folder: whose files it holds, and replacing them together. docs/output.md has the rules."""
