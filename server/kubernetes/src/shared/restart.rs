//! Whether a container has restarted on the image that was patched into its pod.

use podplan_planner::Time;

use crate::{input::Pod, podspec::same_image};

/// `earlier_image_id` is what ran when the image was patched, at `patched_at`. A runtime may report any tag of an
/// image's content, so neither the name nor the id alone can tell.
pub fn runs_its_image(pod: &Pod<'_>, container: &str, earlier_image_id: &str, patched_at: Option<Time>) -> bool {
    let (Some(wanted), Some(status)) = (pod.container(container), pod.container_status(container)) else {
        return false;
    };
    let started_at = status.state.running.as_ref().and_then(|running| pod.time(running.started_at));
    status.image == wanted.image
        || (!status.image_id.is_empty() && status.image_id != earlier_image_id)
        || same_image(&status.image, &wanted.image)
        || (wanted.image.contains('@') && same_image(&status.image_id, &wanted.image))
        || started_at.zip(patched_at).is_some_and(|(started, patched)| started > patched)
}
