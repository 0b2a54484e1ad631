"""Surface temperature and heat islands."""
