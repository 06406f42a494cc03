//! The podplan command.
