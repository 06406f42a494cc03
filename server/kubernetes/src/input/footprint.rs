//! The memory that an object takes as it is first read.

use super::{Meta, Pod};

impl Meta<'_> {
    pub(super) fn footprint(&self) -> usize {
        size_of_val(&*self.labels)
            + size_of_val(&*self.annotations.0)
            + size_of_val(&*self.owner_references)
            + size_of_val(&*self.finalizers)
    }
}

impl Pod<'_> {
    /// Of what it points to.
    pub fn footprint(&self) -> usize {
        self.meta.footprint()
            + size_of_val(&*self.spec.containers)
            + size_of_val(&*self.spec.readiness_gates)
            + size_of_val(&*self.status.conditions)
            + size_of_val(&*self.status.container_statuses)
            + size_of_val(&*self.status.init_container_statuses)
    }

    /// How many comparisons it takes to pair its containers with their statuses, and its gates with their conditions.
    pub fn pairings(&self) -> usize {
        let containers = self.spec.containers.len().max(self.status.container_statuses.len());
        containers * containers + self.spec.readiness_gates.len() * self.status.conditions.len()
    }
}
