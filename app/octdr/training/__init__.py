"""Fits the models from labelled scans."""
