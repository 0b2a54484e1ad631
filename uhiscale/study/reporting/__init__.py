"""The maps, tables, charts and sentences that each subject's steps write."""
