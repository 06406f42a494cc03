//! Names that look random and are not, so that planning twice creates nothing twice.

use std::borrow::Cow;

/// Kubernetes' alphabet for generated names: no vowels, and no digits that pass for letters.
const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

/// The most that a label's value, or the name of a container or volume, may have.
pub const LONGEST_LABEL: usize = 63;

/// A stable 64-bit digest (FNV-1a) of several strings.
pub fn digest(parts: &[&str]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// `text` if a label can hold it, and otherwise a value that stands for it.
pub fn label_value(text: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let has_plain_ends = text.trim_matches(['-', '_', '.']) == text;
    let is_valid = text.len() <= LONGEST_LABEL && text.chars().all(is_allowed) && has_plain_ends;
    if is_valid { text.into() } else { with_digest(text, text).into() }
}

/// The start of `name` and a digest of `content`, in at most [`LONGEST_LABEL`] letters, digits and dashes.
pub fn with_digest(name: &str, content: &str) -> String {
    let suffix = format!("{:010x}", digest(&[content]) % (1 << 40));
    let plain = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    let start: String = plain.take(LONGEST_LABEL - suffix.len() - 1).collect();
    format!("{start}-{suffix}").trim_start_matches('-').to_owned()
}

/// Every five-character id once, in an order that depends only on `seed`. The caller skips those that are taken.
pub fn instance_ids(seed: u64) -> impl Iterator<Item = String> {
    const IDS: u64 = 27_u64.pow(5);
    // Not a multiple of 3, so the walk visits all 3^15 ids before it repeats.
    const STRIDE: u64 = 8_868_113;
    (0..IDS).map(move |step| {
        let number = (seed % IDS + step * STRIDE) % IDS;
        (0..5).map(|place| char::from(ALPHABET[(number / 27_u64.pow(place) % 27) as usize])).collect()
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ids_do_not_repeat() {
        assert_eq!(instance_ids(digest(&["web"])).take(20_000).collect::<BTreeSet<_>>().len(), 20_000);
    }
}
