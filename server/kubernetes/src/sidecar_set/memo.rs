//! What this thread last made of the exact text of a SidecarSet's spec.
//!
//! Every admission sends the same few sets, and defaulting and hashing them is half of its work. The key is the whole
//! input of a pure function, so an answer is the same with or without an entry. It leaves out the status and
//! the resourceVersion, which change with every pod that the set is injected into.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use crate::{Result, input::Object};

const ENTRIES: usize = 32;
const LONGEST_TEXT: usize = 16 << 10;

pub struct Memo<T>(RefCell<VecDeque<(Box<str>, Rc<T>)>>);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// `read` must depend on nothing but the set's spec, unless it fails.
    pub fn get(&self, set: &Object<'_>, read: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let spec = set.spec_json();
        if let Some((_, known)) = self.0.borrow().iter().find(|(json, _)| **json == *spec) {
            return Ok(Rc::clone(known));
        }
        let made = Rc::new(read()?);
        if spec.len() <= LONGEST_TEXT {
            let mut entries = self.0.borrow_mut();
            entries.truncate(ENTRIES - 1);
            entries.push_front((spec.into(), Rc::clone(&made)));
        }
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_spec_is_recalled_and_only_for_a_while() {
        let memo = Memo::new();
        let get = |version: usize, fresh: usize| {
            let json = format!(r#"{{"kind":"SidecarSet","spec":{version},"status":{fresh}}}"#);
            *memo.get(&Object::parse(&json).unwrap(), || Ok(fresh)).unwrap()
        };
        assert_eq!([get(0, 1), get(0, 2), get(1, 3)], [1, 1, 3]);
        (2..=ENTRIES).for_each(|version| assert_eq!(get(version, 4), 4));
        assert_eq!(get(0, 5), 5);
    }
}
