"""Results, and their sentences, JSON and plots."""
