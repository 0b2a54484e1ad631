"""The small studies that commands such as `uhiscale lcz` build from their arguments."""
