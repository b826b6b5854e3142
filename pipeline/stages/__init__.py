"""The steps of a run. Each reads the folders of earlier steps, calls the packages below, and fills its own folder."""
