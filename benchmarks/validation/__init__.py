"""How often ``asset.detect`` reports what is not there, and finds what is."""
