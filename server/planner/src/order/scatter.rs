//! Spacing labelled pods out over a whole rollout.
//!
//! Pods of one priority that match the same terms form a class. The pattern is laid out over all the pods that the
//! rollout began with, on a line from 0 to 1: of `m` labelled pods the `i`-th stands at `(i - 1/2) / m`, and of `u`
//! plain ones the `j`-th at `j / (u + 1)`. Those already done are struck out, and the rest is followed.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Ordering, priority::Tier};
use crate::{
    label,
    pod::{Hold, Method, Pod},
};

/// A census is stored in an annotation, so it keeps only the largest classes. Small ones need no spacing.
const RECORDED_CLASSES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScatterTerm {
    pub key: String,
    /// `*` stands for one term for each value.
    pub value: String,
}

/// The size of each class when the rollout began. A recreated pod may lose its labels, so this cannot be recounted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub classes: BTreeMap<String, u32>,
}

/// A priority, and for each term the pod's value if it matches.
type Class<'p> = (Tier, Vec<Option<&'p str>>);

/// The classes of some pods, and each pod's position among them.
struct Classified<'p> {
    classes: Vec<(Class<'p>, u32)>,
    members: Vec<usize>,
}

impl Ordering {
    fn classify<'p>(&self, pods: &'p [Pod<'_>], members: impl Iterator<Item = usize>) -> Classified<'p> {
        let mut positions: BTreeMap<Class<'p>, usize> = BTreeMap::new();
        let mut found = Classified { classes: Vec::new(), members: Vec::new() };
        let mut class: Class<'p> = Class::default();
        for labels in members.map(|index| pods[index].labels) {
            let matched =
                |term: &ScatterTerm| label(labels, &term.key).filter(|&v| term.value == "*" || term.value == v);
            class.0 = self.priority.tier(labels);
            class.1.clear();
            class.1.extend(self.scatter.iter().map(matched));
            let position = positions.get(&class).copied().unwrap_or_else(|| {
                positions.insert(class.clone(), found.classes.len());
                found.classes.push((class.clone(), 0));
                found.classes.len() - 1
            });
            found.classes[position].1 += 1;
            found.members.push(position);
        }
        found
    }

    fn key_of(&self, ((group, score), values): &Class<'_>) -> String {
        let matched =
            self.scatter.iter().zip(values).filter_map(|(term, value)| Some(format!("{}={}", term.key, (*value)?)));
        format!("{group}/{}:{}", -score, matched.collect::<Vec<_>>().join(","))
    }

    pub(crate) fn census(&self, pods: &[Pod<'_>], recorded: Option<&Census>) -> Option<Census> {
        if self.scatter.is_empty() {
            return None;
        }
        let takes_part = |pod: &Pod<'_>| pod.is_staying() && pod.hold != Hold::LeftAlone;
        let is_waiting = |pod: &Pod<'_>| !pod.is_updated() && pod.method != Method::Impossible;
        let taking_part = pods.iter().enumerate().filter(|(_, pod)| takes_part(pod));
        let waiting = taking_part.clone().filter(|(_, pod)| is_waiting(pod)).map(|(index, _)| index);
        let waiting_count = waiting.clone().count() as u64;
        let classified = match recorded {
            _ if waiting_count == 0 => return None,
            Some(census) if waiting_count < census.classes.values().map(|&count| u64::from(count)).sum() => {
                return Some(census.clone());
            }
            // No pod has gone yet, so labels put on since the census still count.
            Some(_) => self.classify(pods, waiting),
            None => {
                let counted = taking_part.filter(|(_, pod)| pod.is_updated() || is_waiting(pod));
                self.classify(pods, counted.map(|(index, _)| index))
            }
        };
        let mut classes: Vec<_> =
            classified.classes.iter().map(|(class, count)| (Reverse(*count), self.key_of(class))).collect();
        classes.sort_unstable();
        Some(Census {
            classes: classes.into_iter().take(RECORDED_CLASSES).map(|(count, key)| (key, count.0)).collect(),
        })
    }
}

/// The places that the waiting pods have in the pattern.
pub(super) struct Pattern {
    /// The line of each waiting pod, by its position among all.
    line_of: Vec<usize>,
    lines: Vec<Line>,
    scatters: bool,
}

struct Line {
    tier: Tier,
    is_plain: bool,
    total: u32,
    placed: u32,
}

impl Pattern {
    /// `waiting` holds positions in `pods`.
    pub fn new(ordering: &Ordering, census: Option<Census>, pods: &[Pod<'_>], waiting: &[usize]) -> Self {
        let Classified { classes, members } = ordering.classify(pods, waiting.iter().copied());
        let began_with = census.unwrap_or_default().classes;
        let line = |(class, waiting): &(Class<'_>, u32)| {
            let total = began_with.get(&ordering.key_of(class)).map_or(*waiting, |total| *total.max(waiting));
            Line { tier: class.0, is_plain: class.1.iter().all(Option::is_none), total, placed: total - waiting }
        };
        let mut line_of = vec![0; pods.len()];
        waiting.iter().zip(members).for_each(|(&index, line)| line_of[index] = line);
        Self { line_of, lines: classes.iter().map(line).collect(), scatters: !ordering.scatter.is_empty() }
    }

    /// Gives the pod at `index` the next place of its class.
    pub fn next_place(&mut self, index: usize) -> Place {
        let line = &mut self.lines[self.line_of[index]];
        if !self.scatters {
            return Place { tier: line.tier, along: 0, is_plain: true };
        }
        line.placed += 1;
        let (nth, total) = (f64::from(line.placed), f64::from(line.total));
        // Division is correctly rounded, so equal fractions tie exactly.
        let along = if line.is_plain { nth / (total + 1.0) } else { (nth - 0.5) / total };
        Place { tier: line.tier, along: along.to_bits(), is_plain: line.is_plain }
    }
}

/// The fields decide in their order, and in each the smaller goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    tier: Tier,
    /// How far along the line, as the bits of a positive float, which order as it does.
    along: u64,
    is_plain: bool,
}
