"""The ensemble, its calibration, reasons, and the model file."""
