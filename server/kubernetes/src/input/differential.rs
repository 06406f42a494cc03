//! Holds the scanner to serde, for tests and for the fuzzer.

use super::{
    Object, Pod, Stamp,
    scan_pod::PodScanner,
    status::{Date, Id, SharedStatus, Status},
};

/// The first document that the scanner reads otherwise than serde does. One scanner reads them all, so that later ones
/// meet what it remembers of earlier ones.
pub fn scanner_difference<'a>(documents: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut scanner = PodScanner::default();
    documents.into_iter().find_map(|json| {
        let printed = |object: Object<'_>| format!("{object:?}");
        let as_pod = read_both_ways(&mut scanner, json);
        let as_object = (scanner.object(json).map(printed), serde_json::from_str(json).ok().map(printed));
        let differing =
            [as_pod, as_object].into_iter().find(|(scanned, parsed)| scanned.is_some() && scanned != parsed);
        differing.map(|(scanned, parsed)| format!("{json}\nscanned: {scanned:?}\nparsed: {parsed:?}"))
    })
}

/// The pod from the scanner and from serde, in their debug forms, so that no field is left out.
pub(super) fn read_both_ways<'a>(scanner: &mut PodScanner<'a>, json: &'a str) -> (Option<String>, Option<String>) {
    let printed = |mut pod: Pod<'a>| {
        pod.json = json;
        let (mut status, known) =
            (Status::clone(&pod.status), |date: &mut Date| *date = Date::Known(Stamp(pod.time(*date))));
        status.conditions.iter_mut().for_each(|condition| known(&mut condition.last_transition_time));
        for container in status.container_statuses.iter_mut().chain(&mut status.init_container_statuses) {
            container.state.running.iter_mut().for_each(|running| known(&mut running.started_at));
            container.container_id = Id::Known(pod.container_id(container).to_owned().into());
        }
        pod.status = SharedStatus { fields: Some(status.into()), start: 0 };
        format!("{pod:?}")
    };
    (scanner.pod(json).map(printed), serde_json::from_str(json).ok().map(printed))
}
