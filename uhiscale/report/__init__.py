"""What steps find, and the page that shows it."""
