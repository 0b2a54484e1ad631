"""Suitability, Markov demand, the cellular automaton and its validation."""
