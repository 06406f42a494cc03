//! Bad input as a gRPC status, with the details that planner.proto promises.

use std::collections::HashMap;

use podplan_service::InvalidRequest;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

// A status travels in headers, which many clients cap at 8 KiB. The message is sent percent-encoded, at up to three
// times its size, and again with the details in base64. These limits keep the worst case below the cap.
const MAX_MESSAGE_BYTES: usize = 800;
const MAX_PROBLEM_BYTES: usize = 1000;
const MAX_FIELD_BYTES: usize = 300;
const MAX_NAME_BYTES: usize = 253;

pub fn invalid_argument(invalid: &InvalidRequest) -> Status {
    let field = shorten(&invalid.field, MAX_FIELD_BYTES);
    let mut metadata = HashMap::from([("field".to_owned(), field.clone())]);
    if let Some(object) = &invalid.object {
        let parts = [("kind", &object.kind), ("namespace", &object.namespace), ("name", &object.name)];
        let known = parts.into_iter().filter(|(_, value)| !value.is_empty());
        metadata.extend(known.map(|(key, value)| (key.to_owned(), shorten(value, MAX_NAME_BYTES))));
    }
    metadata.extend(invalid.item.map(|item| ("item".to_owned(), item.to_string())));

    let mut details = ErrorDetails::with_bad_request_violation(field, shorten(&invalid.problem, MAX_PROBLEM_BYTES));
    details.set_error_info("INVALID_REQUEST", "podplan", metadata);
    // Clients print the message as it is.
    let message = invalid.to_string().replace(char::is_control, "\u{fffd}");
    Status::with_error_details(Code::InvalidArgument, shorten(&message, MAX_MESSAGE_BYTES), details)
}

/// Drops the middle, since the start says what is wrong and the end what would be right.
fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let half = (limit - "...".len()) / 2;
    let head = (0..=half).rev().find_map(|end| text.get(..end));
    let tail = (text.len() - half..=text.len()).find_map(|start| text.get(start..));
    format!("{}...{}", head.unwrap_or_default(), tail.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use podplan_api::v1::ObjectRef;

    use super::*;

    fn invalid(name: &str, field: &str, problem: &str) -> InvalidRequest {
        let object = ObjectRef { kind: name.into(), namespace: name.into(), name: name.into() };
        InvalidRequest { object: Some(Box::new(object)), item: Some(4), ..InvalidRequest::field(field, problem) }
    }

    #[test]
    fn details_name_the_object_the_item_and_the_field() {
        let status = invalid_argument(&invalid("web", "spec.replicas", "must be a number"));
        assert_eq!(status.code(), Code::InvalidArgument);
        assert_eq!(status.message(), "web web/web: spec.replicas must be a number");
        let metadata = status.get_details_error_info().unwrap().metadata;
        assert_eq!(["field", "name", "item"].map(|key| &*metadata[key]), ["spec.replicas", "web", "4"]);
        assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].description, "must be a number");
    }

    #[test]
    fn the_longest_status_fits_in_8_kib_of_headers() {
        let long = "é\u{1b}".repeat(50_000);
        let status = invalid_argument(&invalid(&long, &long, &format!("{long}; use a number")));
        assert!(status.message().ends_with("use a number") && !status.message().contains('\u{1b}'));
        let response = status.into_http::<()>();
        let size: usize = response.headers().iter().map(|(key, value)| key.as_str().len() + value.len() + 32).sum();
        assert!(size < 8192, "{size} bytes");
    }
}
