"""The modules of scripts/stress."""
