//! A request's items as objects, in the request's order.

use std::{borrow::Cow, ops::Range};

use serde_json::value::RawValue;

use super::{Object, Objects, Pod, Shapes, Text, limits, object::entries_of, pod::Source, summary::is_summary};
use crate::{
    Allowance, Cost, Invalid, Result,
    cost::COMPARISON,
    parallel,
    resources::{POD, group_of},
    spelling,
};

/// How API servers and kubectl begin a pod. Recognising that saves a pass over it.
const POD_OPENINGS: [&str; 2] = [r#"{"apiVersion":"v1","kind":"Pod","#, r#"{"kind":"Pod","apiVersion":"v1","#];
/// Reading the clock for every object would show in a profile.
const OBJECTS_BETWEEN_CHECKS: usize = 128;
const DEEPEST_LIST: usize = 4;
/// Threads would contend for the allowance if each object were charged by itself.
const MOST_UNCHARGED: usize = 64 << 10;
const PURPOSE: &str = "its objects";
/// About as many are read in the time that it takes to start a thread.
const START_UP_ITEMS: usize = 130;
/// So many summaries are read in the time of one pod.
const SUMMARIES_FOR_EACH: usize = 10;

/// The result, and which error it is, does not depend on the number of threads.
pub(super) fn read<'a>(
    items: &'a [Cow<'a, [u8]>],
    shapes: Option<&'a Shapes<'a>>,
    allowance: &'a Allowance<'a>,
) -> Result<Objects<'a>> {
    allowance.borrow(items.len() * size_of::<Pod<'_>>(), PURPOSE)?;
    let read_part = |part: Range<usize>| {
        let objects = Objects::with_room_for(if part.start == 0 { items.len() } else { part.len() });
        let reader = Reader { objects, shapes, allowance, seen: 0, bytes: 0, steps: 0 };
        reader.add_all(part.map(|item| (item, items[item].as_ref())))
    };
    let has_summaries = shapes.is_some_and(|shapes| shapes.bytes() > 0);
    let start_up = if has_summaries { START_UP_ITEMS * SUMMARIES_FOR_EACH } else { START_UP_ITEMS };
    let parts = parallel::parts(items.len(), allowance.threads(), start_up);
    let mut parts = parallel::each(parts, read_part).into_iter();
    let mut objects = parts.next().transpose()?.unwrap_or_default();
    for more in parts {
        objects.append(more?);
    }
    check_count(&objects, allowance).map(|()| objects)
}

fn check_count(objects: &Objects<'_>, allowance: &Allowance<'_>) -> Result<()> {
    allowance.admit_pods(objects.pods().len().max(objects.others.len() + objects.unreadable.len()))
}

fn sure_group(json: &str, kind: &str) -> Option<String> {
    let [api_version] = entries_of(json, ["apiVersion"])?;
    let api_version: String = serde_json::from_str(api_version?).ok()?;
    let is_sure = api_version.len() <= limits::LONGEST_NAME && spelling::group_problem(&api_version, kind).is_none();
    is_sure.then(|| group_of(&api_version).to_owned())
}

#[derive(Clone, Copy)]
enum Place {
    /// At this position in the request.
    Item(u32),
    /// Inside so many.
    InLists(usize),
}

struct Reader<'a> {
    objects: Objects<'a>,
    shapes: Option<&'a Shapes<'a>>,
    allowance: &'a Allowance<'a>,
    seen: usize,
    /// Not charged yet.
    bytes: usize,
    steps: usize,
}

impl<'a> Reader<'a> {
    fn add_all(mut self, items: impl Iterator<Item = (usize, &'a [u8])>) -> Result<Objects<'a>> {
        for (item, json) in items {
            let added = if let Some(shapes) = self.shapes.filter(|_| is_summary(json)) {
                self.add_summary(item as u32, json, shapes)
            } else {
                let json = str::from_utf8(json)
                    .map_err(|_| Invalid::request(format!("objects.items[{item}]"), "must be UTF-8 JSON"))?;
                self.add(json, (&Text::default(), &Text::default()), Place::Item(item as u32))
            };
            added.map_err(|invalid| Invalid { item: Some(item), ..invalid })?;
        }
        self.charge().map(|()| self.objects)
    }

    fn charge(&mut self) -> Result<()> {
        self.allowance.charge(Cost::Memory, &[std::mem::take(&mut self.bytes)], PURPOSE)?;
        self.allowance.charge(Cost::Work, &[std::mem::take(&mut self.steps)], PURPOSE)
    }

    #[inline]
    fn add_pod(&mut self, mut pod: Pod<'a>, place: Place) {
        if let Place::Item(item) = place {
            pod.item = Some(item);
        }
        if let Source::Summary(shape, _) = pod.source {
            self.steps += shape.bytes;
        }
        self.bytes += size_of_val(&pod) + pod.footprint();
        self.steps += pod.pairings() * 2 * COMPARISON;
        self.objects.add_pod(pod);
    }

    fn add_summary(&mut self, item: u32, summary: &'a [u8], shapes: &'a Shapes<'a>) -> Result<()> {
        match Pod::of_summary(summary, shapes) {
            Some(pod) => self.add_pod(pod, Place::Item(item)),
            None => self.objects.unusable.push(item),
        }
        self.settle()
    }

    /// After each object.
    fn settle(&mut self) -> Result<()> {
        if self.seen.is_multiple_of(OBJECTS_BETWEEN_CHECKS) {
            self.allowance.go_on()?;
        }
        self.seen += 1;
        if self.bytes.max(self.steps) > MOST_UNCHARGED {
            self.charge()?;
        }
        check_count(&self.objects, self.allowance)
    }

    fn add(&mut self, json: &'a str, (api_version, kind): (&Text<'a>, &Text<'a>), place: Place) -> Result<()> {
        let added = if *kind == POD.kind || POD_OPENINGS.iter().any(|opening| json.starts_with(opening)) {
            Pod::parse(json).map(|pod| self.add_pod(pod, place))
        } else {
            Object::parse_item(json, api_version, kind).and_then(|object| self.add_object(object, place))
        };
        match added {
            Err(mut invalid) if invalid.object.is_some() => {
                // With a slip in its apiVersion, or none, it counts for every group.
                invalid
                    .object
                    .iter_mut()
                    .for_each(|name| name.group = sure_group(json, &name.kind).unwrap_or_default());
                // What was read of it is gone again, and took as long as a large object.
                self.bytes += size_of::<Object<'_>>() + json.len();
                self.objects.unreadable.push(invalid);
            }
            other => other?,
        }
        self.settle()
    }

    fn add_object(&mut self, mut object: Object<'a>, place: Place) -> Result<()> {
        if object.is(&POD) {
            self.add_pod(Pod::parse(object.json)?, place);
        } else if object.kind.ends_with("List") && object.meta.name.is_empty() {
            let depth = if let Place::InLists(depth) = place { depth } else { 0 };
            let (items, kind) = (self.items_of(&object, depth)?, object.kind.without_suffix("List"));
            for (index, item) in items.into_iter().enumerate() {
                let added = self.add(item.get(), (&object.api_version, &kind), Place::InLists(depth + 1));
                added.map_err(|invalid| invalid.within(&format!("items[{index}]")))?;
            }
        } else if let Some(problem) = spelling::group_problem(&object.api_version, &object.kind) {
            return Err(object.invalid("apiVersion", problem));
        } else {
            // Their list grows by doubling.
            self.bytes += size_of_val(&object) * 3 / 2 + object.meta.footprint();
            object.allowance = Some(self.allowance);
            self.objects.others.push(object);
        }
        Ok(())
    }

    fn items_of(&self, list: &Object<'a>, depth: usize) -> Result<Box<[&'a RawValue]>> {
        // Pods and other objects each have the limit to themselves.
        let most = self.allowance.max_pods().saturating_mul(2);
        let mut input = serde_json::Deserializer::from_str(list.items.map_or("[]", RawValue::get));
        match limits::list_of(&mut input, most) {
            Ok(items) if depth < DEEPEST_LIST => Ok(items),
            Err(error) if error.to_string().contains("within the limit") => {
                self.allowance.admit_pods(most.saturating_add(1)).map(|()| Box::default())
            }
            _ => Err(Invalid::request("items", "must be a list of objects")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_or_a_step_back_is_mended_wherever_the_parts_meet() {
        let pod = |index: usize| format!(r#"{{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"p{index:04}"}}}}"#);
        let (count, allowance) = (6 * START_UP_ITEMS, Allowance::for_request(0).with_threads(2));
        let seam = parallel::parts(count, 2, START_UP_ITEMS)[1].start;
        for (at, back) in [seam - 1, seam, seam + 1].into_iter().flat_map(|at| [(at, 1), (at, 9)]) {
            let index = |position: usize| if position < at { position } else { position - back };
            let items: Vec<Cow<'_, [u8]>> =
                (0..count).map(|position| pod(index(position)).into_bytes().into()).collect();
            let objects = Objects::parse(&items, &allowance).unwrap();
            assert!(objects.pods().iter().map(|pod| pod.json).eq((0..count - back).map(pod)));
        }
    }

    #[test]
    fn threads_change_neither_the_objects_nor_the_error() {
        let item = |index: usize| match index % 100 {
            0 => format!(r#"{{"kind":"Node","metadata":{{"name":"n{index}"}}}}"#),
            1 => format!(r#"{{"kind":"Pod","metadata":{{"name":"p{index}"}},"spec":7}}"#),
            _ => format!(r#"{{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"p{index}"}}}}"#),
        };
        let mut items: Vec<Cow<'_, [u8]>> = (0..1301).map(|index| item(index).into_bytes().into()).collect();
        let outcome = |items: &[Cow<'_, [u8]>], max_pods, threads| {
            let allowance =
                Allowance::for_request(0).within(max_pods, crate::Share::Whole, &|| false).with_threads(threads);
            read(items, None, &allowance).map(|objects| format!("{objects:?}"))
        };
        assert_eq!(outcome(&items, 2000, 3).unwrap(), outcome(&items, 2000, 1).unwrap());
        assert!(outcome(&items, 1000, 3).is_err());
        (items[700], items[1200]) = (b"[".into(), b"[".into());
        assert_eq!(outcome(&items, 2000, 3).unwrap_err().item, Some(700));
    }
}
