"""The report: one HTML description, written as HTML, PDF, Word and LaTeX. It decides nothing."""
