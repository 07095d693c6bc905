"""One registered Model for each system."""
