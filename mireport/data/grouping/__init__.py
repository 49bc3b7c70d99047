"""Which rows form each group or wave."""
