"""Landscape metrics, as FRAGSTATS defines them."""
