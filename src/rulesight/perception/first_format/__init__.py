"""Runs detectors of format 1, which users have trained and stored, exactly as they always ran."""
