//! Which nodes are to have a pod, and their order. The partition keeps the first, and an update begins with the last.

use std::collections::{BTreeMap, btree_map::Entry};

use podplan_planner::{
    Code, Verdict, Wait, as_count, count_of,
    rollout::{Pace, Revision},
};

use super::spec::{Spec, Update};
use crate::{
    Result, cost,
    input::{Field, Object},
    plan::Planning,
    workload::{
        diagnosis::blocker,
        fleet::{Fleet, Member},
        hooks::State,
        placement::{self, Fit},
        release::{hold, partition},
        revisions::Template,
    },
};

pub struct Sites<'a> {
    /// All that exist, by name.
    pub nodes: Vec<&'a Object<'a>>,
    /// How the newest template fits each.
    pub fits: Vec<Fit>,
    /// The positions among `nodes` of the wanted slots.
    pub wanted: Vec<usize>,
    pub partition: u32,
    /// Whether anything keeps the newest template from some node.
    pub is_held: bool,
    /// Of each member. Those that have a slot come first.
    pub places: Vec<Place>,
    /// How many eligible nodes get no pod for now.
    passed_over: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// `None`: it does not exist.
    pub node: Option<usize>,
    /// `None`: the pod is left running, outside the update.
    pub slot: Option<u32>,
    /// Its node fits neither its own revision nor the newest, so it goes at no cost.
    pub is_misplaced: bool,
}

/// A node's place in the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// Empty, where the partition keeps nodes empty, and the update's selector leaves it out.
    Barred,
    /// Only the stable revision fits it, or the update's selector leaves it out.
    Kept,
    Old,
    /// Its pod is of neither revision, while the stable Service needs the stable ones.
    Abandoned,
    /// Empty, where the partition keeps nodes empty. It may have just lost its pod to the update, so it comes after the
    /// old ones: otherwise each deletion would make room for another.
    Unstarted,
    /// Empty, or its old pod is on its way out.
    Vacant,
    /// Empty, and only the newest template fits it.
    Opened,
    Surging,
    New,
}

/// The live pods of one node.
#[derive(Clone, Copy, Default)]
struct Tenants {
    has_new: bool,
    has_old: bool,
    has_abandoned: bool,
    has_leaving: bool,
}

/// What the order depends on.
struct Survey<'v> {
    update: &'v Update,
    scales_by_partition: bool,
    is_aborted: bool,
    is_held: bool,
    is_routed: bool,
    /// `None` without a stable revision.
    stable_fits: Option<Vec<Fit>>,
    tenants: Vec<Tenants>,
}

fn fits_of(template: &Template, set: &Object<'_>, nodes: &[&Object<'_>], plan: &Planning<'_>) -> Result<Vec<Fit>> {
    placement::fits(&Field::root(&set.name(), &template.value), nodes, plan)
}

impl<'a> Sites<'a> {
    /// Also puts the fleet's members in the order of their places.
    pub fn arrange(
        fleet: &mut Fleet<'_, 'a>,
        (spec, update): (&Spec<'_>, &Update),
        plan: &Planning<'a>,
    ) -> Result<Self> {
        let (nodes, set) = (placement::nodes(plan), fleet.object);
        let fits = fits_of(&fleet.revisions.update, set, &nodes, plan)?;
        let find = |member: &Member<'_>| {
            let name = placement::node_of(member.pod);
            nodes.binary_search_by(|node| node.meta.name.as_str().cmp(&name)).ok()
        };
        let homes: Vec<Option<usize>> = fleet.members.pods.iter().map(find).collect();
        let eligible = as_count(fits.iter().filter(|&&fit| fit == Fit::Eligible).count());
        let step = fleet.step_partition(eligible, plan).filter(|_| !fleet.is_aborted()).map(|kept| eligible - kept);
        let is_stepped = !hold::is_marked(set) || partition::holds_back(set, &fleet.revisions.update.name);
        let is_held = match step {
            Some(_) => is_stepped || update.pace == Pace::Paused || update.nodes.is_some(),
            None => update.holds_back(),
        };
        if let Some(selector) = &update.nodes {
            cost::charge_selector(selector, nodes.iter().map(|node| &node.meta), plan.allowance)?;
        }
        let stable_fits =
            fleet.revisions.stable.as_ref().map(|stable| fits_of(stable, set, &nodes, plan)).transpose()?;
        let survey = Survey {
            update,
            scales_by_partition: spec.scales_by_partition,
            is_aborted: fleet.is_aborted(),
            is_held,
            is_routed: fleet.is_routed(),
            stable_fits,
            tenants: tenants(&fleet.members.pods, &homes, nodes.len()),
        };
        let mut sites =
            Self { nodes, fits, wanted: Vec::new(), partition: 0, is_held, places: Vec::new(), passed_over: 0 };
        sites.order(&survey, step);
        sites.place(fleet, &homes, &survey, plan)?;
        Ok(sites)
    }

    pub fn replicas(&self) -> u32 {
        as_count(self.wanted.len())
    }

    /// `step`: how many nodes a Rollout lets be updated.
    fn order(&mut self, survey: &Survey<'_>, step: Option<u32>) {
        let mut turns: Vec<(Turn, usize)> =
            (0..self.nodes.len()).filter_map(|node| Some((self.turn(node, survey)?, node))).collect();
        // Empty nodes are filled by name, and so are kept from the last name down.
        turns.sort_by_key(|&(turn, node)| {
            (turn, if matches!(turn, Turn::Barred | Turn::Unstarted) { self.nodes.len() - node } else { node })
        });
        let (update, all) = (&survey.update, as_count(turns.len()));
        let asked = step.map_or_else(|| update.partition.part_of(all), |updated| all.saturating_sub(updated));
        let kept = (asked as usize).max(turns.partition_point(|&(turn, _)| turn <= Turn::Kept));
        for (position, (turn, node)) in turns.into_iter().enumerate() {
            let Tenants { has_new, has_old, has_leaving, .. } = survey.tenants[node];
            let cannot_be_old = survey.stable_fits.as_ref().is_some_and(|fits| fits[node] != Fit::Eligible);
            let stays_empty = (position < asked as usize && matches!(turn, Turn::Barred | Turn::Unstarted))
                || (cannot_be_old
                    && (position < kept || update.pace == Pace::Paused)
                    && !(has_new || has_old || has_leaving));
            if stays_empty {
                self.passed_over += 1;
            } else {
                self.wanted.push(node);
                // After an abort, a partition can only keep nodes empty.
                self.partition += u32::from(position < kept && !survey.is_aborted);
            }
        }
    }

    /// `None` for a node that is to get no pod.
    fn turn(&self, node: usize, survey: &Survey<'_>) -> Option<Turn> {
        let fits_stable = survey.stable_fits.as_ref().map(|fits| fits[node] == Fit::Eligible);
        if self.fits[node] != Fit::Eligible {
            return (survey.is_held && fits_stable == Some(true)).then_some(Turn::Kept);
        }
        let is_selected = survey.update.nodes.as_ref().is_none_or(|it| it.matches(&self.nodes[node].meta.labels));
        Some(match survey.tenants[node] {
            Tenants { has_new: true, has_old: true, .. } => Turn::Surging,
            Tenants { has_new: true, .. } => Turn::New,
            Tenants { has_old: false, has_leaving: false, .. } if survey.scales_by_partition => {
                if is_selected {
                    Turn::Unstarted
                } else {
                    Turn::Barred
                }
            }
            _ if !is_selected => Turn::Kept,
            Tenants { has_abandoned: true, .. } if survey.is_routed => Turn::Abandoned,
            Tenants { has_old: true, .. } => Turn::Old,
            _ if fits_stable == Some(false) => Turn::Opened,
            _ => Turn::Vacant,
        })
    }

    fn place(
        &mut self,
        fleet: &mut Fleet<'_, 'a>,
        homes: &[Option<usize>],
        survey: &Survey<'_>,
        plan: &Planning<'_>,
    ) -> Result<()> {
        let (mut slots, mut by_hash) = (vec![None; self.nodes.len()], BTreeMap::<&str, Option<Vec<Fit>>>::new());
        self.wanted.iter().zip(0..).for_each(|(&node, slot)| slots[node] = Some(slot));
        let (waits_for_user, mut placed) = (survey.is_held || survey.update.pace == Pace::Manual, Vec::new());
        for (index, (member, &node)) in std::mem::take(&mut fleet.members.pods).into_iter().zip(homes).enumerate() {
            let (mut fit, mut own_fit) = (Fit::No, Fit::No);
            if let Some(node) = node {
                fit = self.fits[node];
                if let (Fit::No, Revision::Stable | Revision::Other, Entry::Vacant(entry)) =
                    (fit, member.revision, by_hash.entry(member.hash))
                {
                    let template = fleet.revisions.template_with_hash(member.hash);
                    entry.insert(template.map(|it| fits_of(&it, fleet.object, &self.nodes, plan)).transpose()?);
                }
                own_fit = by_hash.get(member.hash).and_then(Option::as_ref).map_or(fit, |fits| fits[node]);
            }
            let is_misplaced = fit == Fit::No && own_fit == Fit::No;
            let stays = !is_misplaced && !member.is_finished() && (fit != Fit::No || waits_for_user);
            let unwanted = self.replicas().saturating_add(as_count(index));
            let slot = node.and_then(|node| slots[node]).or((!stays).then_some(unwanted));
            placed.push((member, Place { node, slot, is_misplaced }));
        }
        placed.sort_by_key(|(_, place)| place.slot.is_none());
        (fleet.members.pods, self.places) = placed.into_iter().unzip();
        Ok(())
    }

    /// Says what is left undone outside the slots.
    pub fn explain(&self, fleet: &Fleet<'_, '_>, pace: Pace, plan: &mut Planning<'_>) {
        let hold = match pace {
            Pace::Paused => Code::Paused,
            Pace::Manual => Code::ManualUpdate,
            Pace::Rolling => Code::Partition,
        };
        if self.passed_over > 0 {
            plan.wait(
                hold,
                Verdict::Held,
                format!("{} left without a pod until the update goes on", count_of(self.passed_over, "node")),
            );
        }
        let members = fleet.members.pods.iter().zip(&self.places);
        let left: Vec<_> = members
            .filter(|(it, place)| place.slot.is_none() && it.is_active && it.revision != Revision::Update)
            .collect();
        if !left.is_empty() {
            let cause = |place: &Place| match place.node.map(|node| self.fits[node]) {
                Some(Fit::Keeps) => "its node has a taint that would keep a new pod off",
                _ => "the new template does not fit its node",
            };
            let pods = left.iter().map(|(member, place)| blocker(member.pod, cause(place), None));
            let message =
                format!("{} left running, since no new one could take its place", count_of(left.len(), "outdated pod"));
            plan.waits.push(Wait::new(Code::LeftAlone, Verdict::Held, message).about(left.len(), pods));
        }
    }
}

fn tenants(members: &[Member<'_>], homes: &[Option<usize>], nodes: usize) -> Vec<Tenants> {
    let mut tenants = vec![Tenants::default(); nodes];
    for (member, node) in members.iter().zip(homes).filter(|(member, _)| !member.pod.meta.is_terminating()) {
        let Some(here) = node.map(|node| &mut tenants[node]) else { continue };
        let is_leaving = member.state == State::PreparingDelete || member.gate == Some(false);
        match member.revision {
            Revision::Update => here.has_new = true,
            _ if is_leaving => here.has_leaving = true,
            Revision::Stable => here.has_old = true,
            Revision::Other => (here.has_old, here.has_abandoned) = (true, true),
        }
    }
    tenants
}
