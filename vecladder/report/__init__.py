"""Pages and charts, made from saved results alone."""
