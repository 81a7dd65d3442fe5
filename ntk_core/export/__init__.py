"""A model in other languages.

`arithmetic` and `rules` restate a model as a `program`, which `python_file` and `sql` write out.
"""
