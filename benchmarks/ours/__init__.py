"""What bayesmodels runs where a race is about one Python process and not one command."""
