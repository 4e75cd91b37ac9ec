"""Adjustments to modules that expect more than a sandbox has.

`importer` calls `apply(module)` of the file here that is named after a module, with its dots as
underscores, each time that module has been imported.
"""
