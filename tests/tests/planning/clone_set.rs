//! CloneSets.
