"""Put pairs before a person, and explain their weights."""
