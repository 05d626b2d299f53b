"""Carries out whole tasks: a run from start to end, notification, images and repro bundles."""
