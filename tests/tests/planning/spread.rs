//! WorkloadSpreads.
