//! All the objects of a request, in an order that does not depend on the request's.

use std::borrow::Cow;

use super::{LONGEST_NAME, Meta, Object, Pod, Shapes, limits, reader};
use crate::{
    Allowance, Invalid, Name, Result,
    resources::{Kind, POD, group_of},
};

const CANDIDATES_NAMED: usize = 8;

#[derive(Debug, Default)]
pub struct Objects<'a> {
    /// By namespace and name.
    pods: Vec<Pod<'a>>,
    /// Whether a pod was added that did not come after the last. It is noted while their names are still in the cache.
    is_disordered: bool,
    /// By kind, namespace and name.
    pub(super) others: Vec<Object<'a>>,
    /// Objects that could be named but not read. Each is an error only for a plan that depends on it. By name.
    pub(super) unreadable: Vec<Invalid>,
    /// The positions of summaries that stand for no pod here.
    pub(super) unusable: Vec<u32>,
}

impl<'a> Objects<'a> {
    pub fn parse(items: &'a [Cow<'a, [u8]>], allowance: &'a Allowance<'a>) -> Result<Self> {
        Self::parse_with(items, None, allowance)
    }

    /// With `shapes`, an item may be a summary. A plan then counts only if none is [`Objects::insufficient`].
    pub fn parse_with(
        items: &'a [Cow<'a, [u8]>],
        shapes: Option<&'a Shapes<'a>>,
        allowance: &'a Allowance<'a>,
    ) -> Result<Self> {
        let mut objects = reader::read(items, shapes, allowance)?;
        objects.sort();
        objects.unreadable.sort_by(|a, b| a.object.cmp(&b.object));
        allowance.go_on()?;
        Ok(objects)
    }

    pub(super) fn with_room_for(pods: usize) -> Self {
        Self { pods: Vec::with_capacity(pods), ..Self::default() }
    }

    fn would_disorder(&self, next: &Pod<'_>) -> bool {
        self.pods.last().is_some_and(|last| place(&last.meta) >= place(&next.meta))
    }

    #[inline]
    pub(super) fn add_pod(&mut self, pod: Pod<'a>) {
        self.is_disordered |= self.would_disorder(&pod);
        self.pods.push(pod);
    }

    pub(super) fn append(&mut self, mut more: Self) {
        self.is_disordered |= more.is_disordered || more.pods.first().is_some_and(|next| self.would_disorder(next));
        self.pods.append(&mut more.pods);
        self.others.append(&mut more.others);
        self.unreadable.append(&mut more.unreadable);
        self.unusable.append(&mut more.unusable);
    }

    fn sort(&mut self) {
        let mut clashes = Vec::new();
        if self.is_disordered {
            self.pods.sort_by_cached_key(|pod| (pod.meta.namespace.clone(), pod.meta.name.clone()));
            self.pods.dedup_by(|a, b| {
                if place(&a.meta) != place(&b.meta) {
                    return false;
                }
                // Only whole pods show whether they are copies.
                self.unusable
                    .extend([&*a, &*b].into_iter().filter(|pod| pod.is_summarized()).filter_map(|pod| pod.item));
                is_repeat(a.json, b.json, || a.name(), &mut clashes)
            });
        }
        self.others.sort_by(|a, b| identity(a).cmp(&identity(b)));
        self.others.dedup_by(|a, b| identity(a) == identity(b) && is_repeat(a.json, b.json, || a.name(), &mut clashes));
        self.unreadable.append(&mut clashes);
    }

    /// Fails if an object of this kind is unreadable: leaving it out could make a wrong plan. An empty namespace or
    /// name stands for any.
    pub fn check_readable(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Result<()> {
        let fits = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        let first = (kind, namespace, if namespace.is_empty() { "" } else { name });
        let is_before = |of: &Name| (&*of.kind, &*of.namespace, &*of.name) < first;
        let start = self.unreadable.partition_point(|invalid| invalid.object.as_deref().is_none_or(is_before));
        let named = self.unreadable[start..].iter().filter_map(|invalid| Some((invalid, invalid.object.as_deref()?)));
        let is_near = |of: &Name| {
            of.kind == kind && (namespace.is_empty() || (of.namespace == namespace && fits(name, &of.name)))
        };
        let is_meant = |of: &Name| fits(name, &of.name) && fits(&of.group, group);
        let found = named.take_while(|(_, of)| is_near(of)).find(|(_, of)| is_meant(of));
        found.map_or(Ok(()), |(invalid, _)| Err(invalid.clone()))
    }

    /// Every pod, by namespace and name.
    pub fn pods(&self) -> &[Pod<'a>] {
        &self.pods
    }

    pub fn pods_in(&self, namespace: &str) -> &[Pod<'a>] {
        let start = self.pods.partition_point(|pod| *pod.meta.namespace < *namespace);
        let end = self.pods.partition_point(|pod| *pod.meta.namespace <= *namespace);
        &self.pods[start..end]
    }

    pub fn pod(&self, namespace: &str, name: &str) -> Option<&Pod<'a>> {
        self.pods.binary_search_by(|pod| place(&pod.meta).cmp(&(namespace, name))).ok().map(|index| &self.pods[index])
    }

    /// The objects with this `kind` field, whatever their group, by namespace and name.
    pub fn with_kind(&self, kind: &str) -> &[Object<'a>] {
        let start = self.others.partition_point(|object| *object.kind < *kind);
        &self.others[start..self.others.partition_point(|object| *object.kind <= *kind)]
    }

    pub fn all(&self, kind: &Kind) -> impl Iterator<Item = &Object<'a>> {
        self.with_kind(kind.kind).iter().filter(move |object| object.is(kind))
    }

    pub fn in_namespace(&self, kind: &Kind, namespace: &str) -> impl Iterator<Item = &Object<'a>> {
        let objects = self.with_kind(kind.kind);
        let start = objects.partition_point(|object| *object.meta.namespace < *namespace);
        let end = objects.partition_point(|object| *object.meta.namespace <= *namespace);
        objects[start..end].iter().filter(move |object| object.is(kind))
    }

    /// The namespace of a cluster-scoped object is empty.
    pub fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Option<&Object<'a>> {
        self.named(kind.kind, namespace, name).find(|object| object.is(kind))
    }

    /// The objects of this name, one for each group that has the kind.
    pub fn named(&self, kind: &str, namespace: &str, name: &str) -> impl Iterator<Item = &Object<'a>> {
        let objects = self.with_kind(kind);
        let start = objects.partition_point(|object| place(&object.meta) < (namespace, name));
        objects[start..objects.partition_point(|object| place(&object.meta) <= (namespace, name))].iter()
    }

    pub fn contains(&self, kind: &str, namespace: &str, name: &str) -> bool {
        if kind == POD.kind {
            self.pod(namespace, name).is_some()
        } else {
            self.named(kind, namespace, name).next().is_some()
        }
    }

    /// The object `named` or, without a name, the only one of these kinds that `is_implied`.
    pub(crate) fn subject(
        &self,
        kinds: &[&Kind],
        named: Option<&Name>,
        is_implied: impl Fn(&Object<'a>) -> bool,
    ) -> Result<&Object<'a>> {
        let is_wanted = |kind: &Kind| {
            named.is_none_or(|it| it.kind.eq_ignore_ascii_case(kind.kind) && ["", kind.group()].contains(&&*it.group))
        };
        let (namespace, name) = named.map_or(("", ""), |named| (&named.namespace, &named.name));
        if namespace.len().max(name.len()) > LONGEST_NAME {
            return Err(Invalid::request(
                "objects.subject",
                format!("is longer than the limit of {LONGEST_NAME} bytes"),
            ));
        }
        for kind in kinds.iter().filter(|kind| is_wanted(kind)) {
            self.check_readable(kind.group(), kind.kind, namespace, name)?;
        }
        let all: Vec<&Object<'a>> = kinds.iter().flat_map(|kind| self.all(kind)).collect();
        let is_in_namespace = |found: &str| namespace.is_empty() || found.is_empty() || found == namespace;
        let fits = |object: &&Object<'a>| match named {
            Some(_) => {
                let is_of_kind = kinds.iter().any(|kind| is_wanted(kind) && object.is(kind));
                is_of_kind && object.meta.name == name && is_in_namespace(&object.meta.namespace)
            }
            None => is_implied(object),
        };
        let fitting: Vec<&Object<'a>> = all.iter().copied().filter(fits).collect();
        let kinds = kinds.iter().map(|kind| kind.kind).collect::<Vec<_>>().join(", ");
        let problem = match (&fitting[..], named) {
            ([only], _) if only.meta.name.is_empty() => return Err(only.invalid("metadata.name", "is required")),
            ([only], _) => return Ok(only),
            ([], _) if all.is_empty() => format!("is not among the objects: none has one of the kinds {kinds}"),
            ([], Some(named)) => {
                let group = if named.group.is_empty() { String::new() } else { format!(" of {:.253}", named.group) };
                format!("names {named}{group}, which is not among these candidates: {}", listed(&all))
            }
            _ => format!("must name one of {}", listed(&fitting)),
        };
        Err(Invalid::request("objects.subject", problem))
    }
}

fn place<'m>(meta: &'m Meta<'_>) -> (&'m str, &'m str) {
    (&meta.namespace, &meta.name)
}

fn identity<'o>(object: &'o Object<'_>) -> (&'o str, (&'o str, &'o str), &'o str) {
    (&object.kind, place(&object.meta), group_of(&object.api_version))
}

/// A copy is dropped. Two versions of one object are a fault, since either choice would depend on their order.
fn is_repeat(a: &str, b: &str, name: impl Fn() -> Name, clashes: &mut Vec<Invalid>) -> bool {
    let parse = |json| serde_json::from_str::<serde_json::Value>(json).ok();
    // The first is compared with every copy, so a much longer one is not parsed.
    let is_comparable =
        || a.len().max(b.len()) / 8 <= a.len().min(b.len()) && ![a, b].into_iter().any(limits::is_too_heavy);
    if a != b && !(is_comparable() && parse(a) == parse(b)) {
        clashes.push(name().invalid("metadata.name", "is given twice, with different content; send each object once"));
    }
    true
}

fn listed(objects: &[&Object<'_>]) -> String {
    let names: Vec<String> = objects.iter().take(CANDIDATES_NAMED).map(|object| object.name().to_string()).collect();
    let more =
        if objects.len() > names.len() { format!(" and {} more", objects.len() - names.len()) } else { String::new() };
    names.join(", ") + &more
}
