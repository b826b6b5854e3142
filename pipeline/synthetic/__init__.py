"""Overlapping lists of made-up people, with the truth. `pipeline.synthetic.lists.write_lists` is the way in."""
