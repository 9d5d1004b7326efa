"""Random programs, run natively, under a single-stepper and under quern. See docs/testing.md."""
