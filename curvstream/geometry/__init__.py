"""Landmarks, distances, curvature, inference and graph correlation: plain mathematics."""
