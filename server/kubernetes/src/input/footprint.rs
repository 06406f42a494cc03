//! The memory that an object takes as it is first read. Lists that pods share count for each of them, so that the sum
//! does not depend on their order.

use super::{Condition, Meta, Pod};

const ANNOTATION_BYTES: usize = 48;

impl Meta<'_> {
    pub(super) fn footprint(&self) -> usize {
        size_of_val(&*self.labels)
            + self.annotations.count() * ANNOTATION_BYTES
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
            + self.status.conditions.len() * size_of::<Condition<'_>>()
            + size_of_val(&*self.status.container_statuses)
            + size_of_val(&*self.status.init_container_statuses)
    }

    /// How many comparisons it takes to pair its containers with their statuses, and its gates with their conditions.
    pub fn pairings(&self) -> usize {
        let containers = self.spec.containers.len().max(self.status.container_statuses.len());
        containers * containers + self.spec.readiness_gates.len() * self.status.conditions.len()
    }
}
