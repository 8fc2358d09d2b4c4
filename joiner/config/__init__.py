"""Settings, and every default of a model.

settings.py lists the settings with the defaults that all models share. presets.py has what each
model changes, and auto.py the rules for the defaults that depend on the size of the data.
"""
