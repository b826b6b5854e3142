"""What runs where and when: the Prefect flows and the command line."""
