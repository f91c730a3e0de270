"""The chapter on Elo's error as a function of K."""
