"""What all models share: fitting, files, forecasts and their calibration."""
