"""Which word is tied to which entity."""
