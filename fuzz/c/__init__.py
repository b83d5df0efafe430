"""Prints programs and their requests in C."""
