"""Checks that mutated IR gives a derivative or an error, and never a crash."""
