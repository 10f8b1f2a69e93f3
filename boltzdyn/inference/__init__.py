"""Sampling, mean field and calibration."""
