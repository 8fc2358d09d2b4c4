"""MediaWiki XML dumps. Reading one is cheap; the costly cleaning is left to `Articles.text`."""
