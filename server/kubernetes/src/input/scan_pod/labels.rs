//! Labels. One that an earlier pod had too borrows that pod's text, so that later passes over a fleet find it in the
//! cache instead of fetching each pod's own from memory.

use crate::input::{Pairs, scan::Scan};

const VALUES_KEPT: usize = 4;
const POSITIONS_KEPT: usize = 32;

#[derive(Debug, Default)]
pub struct LabelScanner<'a> {
    /// For each position in the map, labels that have stood there.
    known: Vec<Vec<Known<'a>>>,
    /// Those of the pod being read, so that its own are allocated once.
    found: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, Debug)]
struct Known<'a> {
    json: &'a str,
    key: &'a str,
    value: &'a str,
}

impl<'a> LabelScanner<'a> {
    pub fn read(&mut self, scan: &mut Scan<'a>) -> Option<Pairs<'a>> {
        self.found.clear();
        self.known.resize_with(POSITIONS_KEPT, Vec::new);
        scan.each(b"{}", |scan| {
            let Known { key, value, .. } = label(scan, &mut self.known[self.found.len() % POSITIONS_KEPT])?;
            self.found.push((key, value));
            Some(())
        })?;
        Some(Pairs(self.found.iter().map(|&(key, value)| (key.into(), value.into())).collect()))
    }
}

#[inline(always)]
fn label<'a>(scan: &mut Scan<'a>, known: &mut Vec<Known<'a>>) -> Option<Known<'a>> {
    let (start, rest) = (scan.position(), scan.rest());
    // Labels in one place mostly differ at their ends.
    let is_next = |known: &&Known<'_>| {
        let (json, last) = (known.json.as_bytes(), known.json.len() - 2);
        rest.get(last) == json.get(last) && rest.starts_with(json)
    };
    if let Some(&found) = known.iter().find(is_next) {
        scan.advance(found.json.len());
        return Some(found);
    }
    let found = Known { key: scan.key()?, value: scan.plain()?, json: scan.since(start)? };
    known.truncate(VALUES_KEPT - 1);
    known.push(found);
    Some(found)
}
