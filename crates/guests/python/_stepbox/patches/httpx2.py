"""The OpenAI SDK uses this fork of httpx."""

from _stepbox.patches.httpx import apply

__all__ = ["apply"]
