"""A model in other languages.

`arithmetic`, `decision` and `rules` restate a model as a `program`, which `python_file` and `sql`
write out. `pmml` and `table` list a card's `entries`. `omissions` says what each leaves out.
"""
