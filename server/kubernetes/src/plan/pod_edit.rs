//! New annotations and images for a pod. Unlike a [`super::Draft`], it takes no second parse of the pod and no diff.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Body,
    diff::{Diff, pointer_below},
    set_at,
};
use crate::input::Pod;

/// It holds only what differs from the pod.
#[derive(Debug)]
pub struct PodEdit<'p> {
    pub(super) pod: &'p Pod<'p>,
    annotations: BTreeMap<String, String>,
    /// By the position of the container.
    pub(super) images: Vec<(usize, &'p str)>,
}

impl<'p> PodEdit<'p> {
    /// `images` names each container once. One that the pod lacks is passed over.
    pub fn new(pod: &'p Pod<'p>, mut annotations: BTreeMap<String, String>, images: &[(&str, &'p str)]) -> Self {
        pod.require_whole();
        annotations.retain(|key, value| pod.meta.annotations.get(key) != Some(value));
        let changed = |&(name, image): &(&str, &'p str)| {
            let position = pod.spec.containers.iter().position(|container| container.name == name)?;
            (pod.spec.containers[position].image != image).then_some((position, image))
        };
        let mut images: Vec<_> = images.iter().filter_map(changed).collect();
        images.sort_unstable();
        Self { pod, annotations, images }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.annotations.is_empty() && self.images.is_empty()
    }

    /// Of the annotations alone, since a merge patch would replace the whole list of containers.
    pub(super) fn merge_patch(self) -> Value {
        let mut patch = Value::Null;
        set_at(&mut patch, &["metadata", "annotations"], Value::from_iter(self.annotations));
        patch
    }

    pub(super) fn json_patch(self, mut diff: Diff) -> Body {
        const ANNOTATIONS: &str = "/metadata/annotations";
        let stored = &self.pod.meta.annotations;
        if stored.keys().next().is_some() {
            for (key, value) in self.annotations {
                diff.put(pointer_below(ANNOTATIONS, &key), stored.get(&key).map(|old| || old.into()), value.into());
            }
        } else if !self.annotations.is_empty() {
            diff.compare(ANNOTATIONS, &Value::Null, &Value::from_iter(self.annotations));
        }
        for (position, image) in self.images {
            let container = &self.pod.spec.containers[position];
            let old = Some(container.image.as_str()).filter(|old| !old.is_empty());
            diff.test(format_args!("/spec/containers/{position}/name"), || container.name.as_str().into());
            diff.put(format!("/spec/containers/{position}/image"), old.map(|old| || old.into()), image.into());
        }
        Body::JsonPatch(diff.steps)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_map, prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::plan::Draft;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn its_patch_is_the_diff_of_a_draft_with_the_same_edits(
            [stored, wanted] in prop::array::uniform2(btree_map("a|b/c|~", r#"["x]?"#, 0..3)),
            images in btree_map("app|log|none", "v[12]", 0..3),
            version in "7?",
        ) {
            let containers = json!([{"name": "log", "image": "v1"}, {"name": "app"}]);
            let annotations = Some(stored).filter(|stored| !stored.is_empty());
            let json = json!({"metadata": {"annotations": annotations}, "spec": {"containers": containers}}).to_string();
            let pod = Pod::parse(&json).unwrap();
            let images: Vec<_> = images.iter().map(|(name, image)| (name.as_str(), image.as_str())).collect();
            let (mut draft, mut diff) = (Draft::of_pod(&pod).unwrap(), Diff::of_stored("1", &version));
            wanted.iter().for_each(|(key, value)| draft.set_annotation(key, value));
            images.iter().for_each(|(name, image)| draft.set_image(name, image));
            diff.compare("", &draft.stored, &draft.body);

            let pod_edit = PodEdit::new(&pod, wanted, &images);
            prop_assert_eq!(pod_edit.is_empty(), draft.stored == draft.body);
            prop_assert_eq!(pod_edit.json_patch(Diff::of_stored("1", &version)), Body::JsonPatch(diff.steps));
        }
    }
}
