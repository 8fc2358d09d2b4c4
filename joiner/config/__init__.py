"""Settings, and the presets that name a model."""
