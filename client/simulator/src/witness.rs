//! The checker, for a cluster that is not simulated.

use serde_json::Value;

use crate::api::Change;
use crate::check::{Checker, Moment};
use crate::object::Index;
use crate::{Actor, Breach, Key, Object, START, Seconds, Settings};

/// Judges a real cluster by the guarantees. It must be shown the objects after each single write.
pub struct Witness {
    checker: Checker,
    objects: Index,
    settings: Settings,
}

impl Witness {
    /// `view_lag` is how late the controller may see the writes of others.
    pub fn new(view_lag: Seconds) -> Self {
        let settings = Settings { view_lag, ..Settings::default() };
        Self { checker: Checker::default(), objects: Index::default(), settings }
    }

    /// What the user has applied, at this Unix time.
    pub fn declare(&mut self, manifest: Value, now: i64) {
        let moment = self.moment(now);
        self.checker.declare(&Key::of(&manifest), manifest, &self.settings, moment);
    }

    /// Takes all objects that there are now, and holds `actor` to account for what has changed.
    pub fn see(&mut self, all: &[Value], actor: Actor, now: i64) -> Option<Breach> {
        let present: Vec<(Key, Option<&Value>)> = all.iter().map(|object| (Key::of(object), Some(object))).collect();
        let is_gone = |key: &Key| present.iter().all(|(other, _)| other != key);
        let gone: Vec<_> = self.objects.all().filter(|it| is_gone(&it.key)).map(|it| (it.key.clone(), None)).collect();
        for (key, json) in gone.into_iter().chain(present) {
            if self.objects.get(&key).map(|known| &known.json) != json {
                let new = json.map(|json| Object::new(key.clone(), json.clone()));
                let old = self.objects.set(&key, new.clone());
                self.checker.observe(&Change { key, version: 0, old, new }, actor, self.moment(now));
            }
        }
        self.checker.breach.take()
    }

    fn moment(&self, now: i64) -> Moment {
        Moment { now: now - START, lag: self.settings.view_lag }
    }
}
