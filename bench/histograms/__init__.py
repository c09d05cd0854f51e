"""The parts of run_histograms.py."""
