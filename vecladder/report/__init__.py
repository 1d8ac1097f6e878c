"""Words, tables, charts and pages, made from saved results alone."""
