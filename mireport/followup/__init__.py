"""What is fitted and computed once, on the user's data, after the verdicts. No replication runs it."""
