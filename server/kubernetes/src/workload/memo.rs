//! What this thread last made of the exact text of a SidecarSet's spec, a revision or a pod template.
//!
//! Every call sends the same few, and parsing, defaulting and hashing them is half of an admission's work. The key is the
//! whole input of a pure function, so an answer is the same with or without an entry. A set's key leaves out the status
//! and the resourceVersion, which change with every pod that the set is injected into.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

const ENTRIES: usize = 32;
const LONGEST_KEY: usize = 16 << 10;
/// What is remembered is charged to no call, so it must be small.
const HEAVIEST_KEY: usize = 128 << 10;

struct Entry<T> {
    name: Box<str>,
    json: Box<str>,
    made: Rc<T>,
}

pub struct Memo<T>(RefCell<VecDeque<Entry<T>>>);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// Whether `read` succeeds, and what it then gives, must depend on nothing but `name` and `json`.
    pub fn get<E>(&self, name: &str, json: &str, read: impl FnOnce() -> Result<T, E>) -> Result<Rc<T>, E> {
        if let Some(known) = self.0.borrow().iter().find(|known| *known.name == *name && *known.json == *json) {
            return Ok(Rc::clone(&known.made));
        }
        let made = Rc::new(read()?);
        if name.len() + json.len() <= LONGEST_KEY && crate::plan::text_weight(json) <= HEAVIEST_KEY {
            let mut entries = self.0.borrow_mut();
            entries.truncate(ENTRIES - 1);
            entries.push_front(Entry { name: name.into(), json: json.into(), made: Rc::clone(&made) });
        }
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_name_and_text_are_recalled_and_only_for_a_while() {
        let memo = Memo::new();
        let get =
            |name, version: usize, fresh: usize| *memo.get(name, &version.to_string(), || Ok::<_, ()>(fresh)).unwrap();
        assert_eq!([get("a", 0, 1), get("a", 0, 2), get("a", 1, 3), get("b", 1, 4)], [1, 1, 3, 4]);
        (2..=ENTRIES).for_each(|version| assert_eq!(get("a", version, 5), 5));
        assert_eq!(get("a", 0, 6), 6);
    }
}
