//! What several kinds have in common.

pub mod budgets;
pub mod census;
pub mod conditions;
pub mod cures;
pub mod diagnosis;
pub mod handle;
pub mod history;
pub mod hooks;
pub mod in_place;
pub mod keys;
pub mod layout;
pub mod lowering;
pub mod memo;
pub mod nodes;
pub mod ordering;
pub mod owners;
pub mod pod_conditions;
pub mod pod_rules;
pub mod progress;
pub mod release;
pub mod reserved;
pub mod restart;
pub mod switches;
pub mod template;
