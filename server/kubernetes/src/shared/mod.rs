//! What several kinds have in common.

pub mod budgets;
pub mod census;
pub mod conditions;
pub mod diagnosis;
pub mod history;
pub mod keys;
pub mod lowering;
pub mod memo;
pub mod ordering;
pub mod progress;
pub mod reserved;
pub mod restart;
pub mod switches;
