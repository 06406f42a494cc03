//! The memory that an object takes as it is first read.

use super::{Meta, Pod};

impl Meta<'_> {
    pub(super) fn footprint(&self) -> usize {
        size_of_val(&*self.labels)
            + self.annotations.footprint()
            + self.owner_references.footprint()
            + self.finalizers.footprint()
    }
}

impl Pod<'_> {
    /// Of what it points to.
    pub fn footprint(&self) -> usize {
        self.meta.footprint()
            + self.spec.containers.footprint()
            + self.spec.readiness_gates.footprint()
            + self.status.conditions.footprint()
            + size_of_val(&*self.status.container_statuses)
            + size_of_val(&*self.status.init_container_statuses)
    }

    /// For a charge. Unlike the statuses themselves, a summary need not hold it.
    pub fn container_count(&self) -> usize {
        self.spec.containers.len().max(self.status.container_statuses.len())
    }

    /// For a charge. It is 0 for a summarized pod, whose text no plan searches.
    pub fn json_bytes(&self) -> usize {
        self.json.len()
    }

    /// How many comparisons it takes to pair its containers with their statuses, and its gates with their conditions.
    pub fn pairings(&self) -> usize {
        let containers = self.container_count();
        containers * containers + self.spec.readiness_gates.len() * self.status.conditions.len()
    }
}
