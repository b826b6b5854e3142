"""Work on a finished run: review, export, evaluation and the report."""
