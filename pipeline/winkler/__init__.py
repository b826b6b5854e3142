"""Winkler (2007): his fit on the blocked pairs, his tail plots, and files like his to try them on."""
