"""The messages of podplan.v1. The comments in proto/ are their reference."""
