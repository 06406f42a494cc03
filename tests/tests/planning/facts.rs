//! The Facts form.
