"""Sections 4 to 6: feature selection, the three classifiers, and active learning."""
