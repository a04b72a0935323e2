"""Measures the models on labelled scans."""
