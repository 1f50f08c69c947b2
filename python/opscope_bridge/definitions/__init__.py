"""Operators that a user defines in Python. docs/operators.md describes their files."""
