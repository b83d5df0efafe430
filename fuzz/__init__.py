"""Tests derivatives on random programs. See docs/development.md."""
