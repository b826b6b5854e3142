"""The page that a person reads, and the figures and tables that it shares with notebooks."""
