"""Landsat 4 to 9, from products as they are downloaded or as users have left them."""
