"""The matcher says what entity a whole text names. It learns from a vocabulary's synonyms."""
