"""Rigid templates and their score: the quick screen that finds and tests candidates."""
