//! The rollout, ordering and placement algorithms of podplan, without I/O.
