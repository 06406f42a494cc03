//! The made-up fleet: two pods in five are updated, and one in fifty is updated and not ready yet.

use prost_types::Timestamp;

pub const NAMESPACE: &str = "shop";
pub const NOW: Timestamp = Timestamp { seconds: 1_769_851_800, nanos: 0 };
pub const MAX_UNAVAILABLE: &str = "5%";
pub const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const PODS_PER_NODE: u32 = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Old,
    Starting,
    Updated,
}

#[derive(Clone, Copy)]
pub struct SamplePods {
    pub size: u32,
}

pub struct Member {
    pub number: u32,
    pub stage: Stage,
    pub zone: usize,
    pub node: u32,
}

impl SamplePods {
    /// In the order of their names.
    pub fn members(self) -> impl Iterator<Item = Member> {
        let nodes_per_zone = self.size.div_ceil(3 * PODS_PER_NODE);
        (0..self.size).map(move |number| {
            let stage = match (number % 50, number % 5) {
                (49, _) => Stage::Starting,
                (_, 1 | 4) => Stage::Updated,
                _ => Stage::Old,
            };
            let zone = number % 3;
            Member { number, stage, zone: zone as usize, node: scrambled(number) % nodes_per_zone * 3 + zone }
        })
    }

    /// Of the first two zones. The third takes the rest, and one of them has room for a new pod.
    pub fn zone_cap(self) -> u32 {
        self.size / 3 + 1
    }

    pub fn count(self, fits: impl Fn(&Member) -> bool) -> usize {
        self.members().filter(fits).count()
    }
}

impl Member {
    /// Five of the characters that Kubernetes makes names from.
    pub fn id(&self) -> String {
        const ALPHABET: &[u8; 27] = b"2456789bcdfghjklmnpqrstvwxz";
        let spaced = self.number as usize * 89 + 600_000;
        (0..5).rev().map(|place| char::from(ALPHABET[spaced / 27_usize.pow(place) % 27])).collect()
    }

    pub fn uid(&self) -> String {
        let (high, low) = (scrambled(self.number), scrambled(!self.number));
        format!("{high:08x}-{:04x}-4c1d-9a7e-{low:08x}{:04x}", low >> 16, high >> 16)
    }

    pub fn node_name(&self) -> String {
        format!("node-{}", self.node)
    }

    pub fn created(&self) -> Timestamp {
        ago(7 * 24 * 3600 + scrambled(self.number) % 3600)
    }

    /// When it last turned ready, or stopped being so.
    pub fn changed(&self) -> Timestamp {
        match self.stage {
            Stage::Old => ago(7 * 24 * 3600 - 20 + scrambled(self.number) % 3600),
            Stage::Starting => ago(5),
            Stage::Updated => ago(30 + scrambled(self.number) % 500),
        }
    }
}

fn scrambled(number: u32) -> u32 {
    number.wrapping_add(1).wrapping_mul(2_654_435_761).rotate_left(13)
}

pub fn ago(seconds: u32) -> Timestamp {
    Timestamp { seconds: NOW.seconds - i64::from(seconds), nanos: 0 }
}

pub fn revision_hash(updated: bool) -> &'static str {
    if updated { "68bf576699" } else { "8c7764f7b" }
}

pub fn revision_name(updated: bool) -> String {
    format!("web-{}", revision_hash(updated))
}

/// What a WorkloadSpread has given the pods of a zone.
pub fn deletion_cost(zone: usize) -> i32 {
    [300, 200, 100][zone]
}
