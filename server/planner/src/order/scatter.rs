//! Spacing labelled pods out over a whole rollout.
//!
//! Pods of one priority that match the same terms form a class. The pattern is laid out over all the pods that the
//! rollout began with, on a line from 0 to 1: of `m` labelled pods the `i`-th stands at `(i - 1/2) / m`, and of `u`
//! plain ones the `j`-th at `j / (u + 1)`. Those already done are struck out, and the rest is followed.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Ordering, priority::Tier};
use crate::{
    Label, label,
    rollout::{Fleet, Hold, Method, State},
};

/// A census is stored in an annotation, so it keeps only the largest classes. Small ones need no spacing.
const RECORDED_CLASSES: usize = 256;
const RECENT_LABELS: usize = 127;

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

impl Classified<'_> {
    fn add(&mut self, position: usize) {
        self.classes[position].1 += 1;
        self.members.push(position);
    }
}

impl Ordering {
    fn classify<'p>(&self, pods: &'p impl Fleet, members: impl Iterator<Item = usize>) -> Classified<'p> {
        let mut positions: BTreeMap<Class<'p>, usize> = BTreeMap::new();
        let mut found = Classified { classes: Vec::new(), members: Vec::new() };
        let mut class: Class<'p> = Class::default();
        // Pods may share one slice of labels, and then they share a class.
        let mut recent: [Option<(&[Label<'_>], usize)>; RECENT_LABELS] = [None; RECENT_LABELS];
        for labels in members.map(|index| pods.labels(index)) {
            let slot = &mut recent[labels.as_ptr().addr() / size_of::<Label<'_>>() % RECENT_LABELS];
            if let Some((_, position)) = slot.filter(|(known, _)| std::ptr::eq(*known, labels)) {
                found.add(position);
                continue;
            }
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
            *slot = Some((labels, position));
            found.add(position);
        }
        found
    }

    fn key_of(&self, ((group, score), values): &Class<'_>) -> String {
        let matched =
            self.scatter.iter().zip(values).filter_map(|(term, value)| Some(format!("{}={}", term.key, (*value)?)));
        format!("{group}/{}:{}", -score, matched.collect::<Vec<_>>().join(","))
    }

    pub(crate) fn census(&self, pods: &impl Fleet, recorded: Option<&Census>) -> Option<Census> {
        if self.scatter.is_empty() {
            return None;
        }
        let takes_part = |pod: &State| pod.is_staying() && pod.hold != Hold::LeftAlone;
        let is_waiting = |pod: &State| !pod.is_updated() && pod.method != Method::Impossible;
        let taking_part = pods.states().enumerate().filter(|(_, pod)| takes_part(pod));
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
    line_of: Vec<u32>,
    lines: Vec<Line>,
    scatters: bool,
}

struct Line {
    /// The position of its tier among all the lines' tiers.
    priority: u32,
    is_plain: bool,
    total: u32,
    placed: u32,
}

impl Pattern {
    /// `waiting` holds positions in `pods`.
    pub fn new(ordering: &Ordering, census: Option<Census>, pods: &impl Fleet, waiting: &[usize]) -> Self {
        let Classified { classes, members } = ordering.classify(pods, waiting.iter().copied());
        let began_with = census.unwrap_or_default().classes;
        let mut tiers: Vec<Tier> = classes.iter().map(|((tier, _), _)| *tier).collect();
        tiers.sort_unstable();
        // A request has far fewer than 2^32 pods, and so of classes.
        let line = |(class, waiting): &(Class<'_>, u32)| {
            let total = began_with.get(&ordering.key_of(class)).map_or(*waiting, |total| *total.max(waiting));
            let priority = tiers.partition_point(|tier| *tier < class.0) as u32;
            Line { priority, is_plain: class.1.iter().all(Option::is_none), total, placed: total - waiting }
        };
        let mut line_of = vec![0; pods.size()];
        waiting.iter().zip(members).for_each(|(&index, line)| line_of[index] = line as u32);
        Self { line_of, lines: classes.iter().map(line).collect(), scatters: !ordering.scatter.is_empty() }
    }

    /// Gives the pod at `index` the next place of its class. The smaller goes first: by `urgency`, by priority, along the
    /// line, and on a tie the labelled pod.
    pub fn next_place(&mut self, index: usize, urgency: u8) -> (u64, u64) {
        let line = &mut self.lines[self.line_of[index] as usize];
        let group = u64::from(urgency) << u32::BITS | u64::from(line.priority);
        if !self.scatters {
            return (group, 0);
        }
        line.placed += 1;
        let (nth, total) = (f64::from(line.placed), f64::from(line.total));
        // Division is correctly rounded, so equal fractions tie exactly; and positive floats order as their bits do.
        let place = if line.is_plain { nth / (total + 1.0) } else { (nth - 0.5) / total };
        (group, place.to_bits() << 1 | u64::from(line.is_plain))
    }
}
