//! What this thread last made of a SidecarSet's exact text.
//!
//! Every admission sends the same few sets, and defaulting and hashing them is half of its work. The key is the whole
//! input of a pure function, so an answer is the same with or without an entry.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use crate::{Result, input::Object};

const ENTRIES: usize = 32;
const LONGEST_TEXT: usize = 16 << 10;

pub struct Memo<T>(RefCell<VecDeque<(Box<str>, Rc<T>)>>);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// `read` must depend on nothing but the object's JSON, unless it fails.
    pub fn get(&self, set: &Object<'_>, read: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        if let Some((_, known)) = self.0.borrow().iter().find(|(json, _)| **json == *set.json) {
            return Ok(Rc::clone(known));
        }
        let made = Rc::new(read()?);
        if set.json.len() <= LONGEST_TEXT {
            let mut entries = self.0.borrow_mut();
            entries.truncate(ENTRIES - 1);
            entries.push_front((set.json.into(), Rc::clone(&made)));
        }
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_text_is_recalled_and_only_for_a_while() {
        let memo = Memo::new();
        let get = |version: usize, fresh: usize| {
            let json = format!(r#"{{"kind":"SidecarSet","metadata":{{"name":"log"}},"spec":{version}}}"#);
            *memo.get(&Object::parse(&json).unwrap(), || Ok(fresh)).unwrap()
        };
        assert_eq!([get(0, 1), get(0, 2), get(1, 3)], [1, 1, 3]);
        (2..=ENTRIES).for_each(|version| assert_eq!(get(version, 4), 4));
        assert_eq!(get(0, 5), 5);
    }
}
