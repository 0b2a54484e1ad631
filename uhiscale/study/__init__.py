"""Studies: files of named steps, and the runner that brings a folder up to date with one."""
