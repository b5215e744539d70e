"""Rules for streams: control charts, and tests that take their observations in steps or stages."""
