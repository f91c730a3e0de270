"""The chapter on selecting K from results alone."""
