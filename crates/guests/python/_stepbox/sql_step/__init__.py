"""Runs Windmill's `postgresql` steps, from the plan that the host has made of their SQL."""

from _stepbox.sql_step.running import main

__all__ = ["main"]
