"""Spike trains: their many input forms, units, binning, rates and surrogates."""
