//! The pods of a Facts request, validated.

use std::collections::BTreeMap;

use podplan_kubernetes::{Allowance, Cost};
use podplan_planner::{
    Label, Time,
    rollout::{Pod, Revision},
};

use super::{pod::Facts, read};
use crate::{InvalidRequest, Result, wire::malformed};

const LABELS: &str = "the labels of its pods";

/// The pods in the request's order, each with a name of its own.
#[derive(Debug, Default)]
pub struct Pods<'a> {
    /// With the position of its labels in `label_sets`.
    pods: Vec<(Facts<'a>, usize)>,
    /// Positions in `pods`.
    by_name: Vec<u32>,
    /// Most pods have the same labels as many others.
    label_sets: Vec<Vec<Label<'a>>>,
}

impl<'a> Pods<'a> {
    pub fn read(encoded: &[&'a [u8]], allowance: &Allowance<'_>) -> Result<Self> {
        let mut pods: Vec<(Facts<'a>, usize)> = Vec::with_capacity(encoded.len());
        let (mut label_sets, mut known_sets, mut labels) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (index, encoded) in encoded.iter().enumerate() {
            // A label takes at least two bytes of the request.
            allowance.borrow(encoded.len() / 2 * size_of::<&str>(), LABELS)?;
            labels.clear();
            let facts = Facts::read(encoded, &mut labels).ok_or_else(|| malformed(format!("facts.pods[{index}]")))?;
            read::required(facts.name, || format!("facts.pods[{index}].name"))?;
            read::required(facts.revision, || format!("facts.pods[{index}].revision"))?;
            let set = known_sets.get(&labels).copied().unwrap_or(label_sets.len());
            if set == label_sets.len() {
                label_sets.push(read_labels(&labels, facts.name, allowance)?);
                known_sets.insert(labels.clone(), set);
            }
            pods.push((facts, set));
        }
        let name = |position: &u32| pods[*position as usize].0.name;
        let mut by_name: Vec<u32> = (0..).take(pods.len()).collect();
        by_name.sort_unstable_by_key(name);
        if let Some(pair) = by_name.windows(2).find(|pair| name(&pair[0]) == name(&pair[1])) {
            let problem = format!("must name each pod once; {:?} is repeated", name(&pair[0]));
            return Err(InvalidRequest::field("facts.pods", problem));
        }
        Ok(Self { pods, by_name, label_sets })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let found = self.by_name.binary_search_by_key(&name, |&position| self.get(position as usize).name).ok()?;
        Some(self.by_name[found] as usize)
    }

    /// Those that are not terminating, by name.
    pub fn live(&self) -> impl Iterator<Item = &Facts<'a>> {
        self.by_name.iter().map(|&position| self.get(position as usize)).filter(|pod| !pod.terminating)
    }

    pub fn get(&self, position: usize) -> &Facts<'a> {
        &self.pods[position].0
    }

    /// `place` gives a pod's revision and subset, which its own facts only name.
    pub fn lower(
        &self,
        min_ready_seconds: u32,
        now: Time,
        place: impl Fn(&Facts<'_>) -> (Revision, Option<usize>),
    ) -> Vec<Pod<'_>> {
        let lowered = self.pods.iter().map(|(facts, labels)| {
            let (revision, subset) = place(facts);
            Pod { subset, ..facts.lower(revision, &self.label_sets[*labels], min_ready_seconds, now) }
        });
        lowered.collect()
    }
}

fn read_labels<'a>(labels: &[&'a str], pod: &str, allowance: &Allowance<'_>) -> Result<Vec<Label<'a>>> {
    allowance.charge(Cost::Memory, &[labels.len() + 1, size_of::<(Label<'_>, &str)>()], LABELS)?;
    let mut read = Vec::with_capacity(labels.len());
    for label in labels {
        read.push(read::label(label, || format!("facts.pods[name={pod:?}].labels"))?);
    }
    Ok(read)
}

#[cfg(test)]
mod tests;
