"""Seeds, fitting, and the choice among motifs."""
