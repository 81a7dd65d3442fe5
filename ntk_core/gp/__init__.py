"""The fitted model, and the one piece of code that evaluates it."""
