//! The ways in which a call fails, as gRPC statuses with the details that planner.proto promises.

use std::collections::HashMap;

use podplan_service::InvalidRequest;
use tonic::{Code, Status, metadata::MetadataValue};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{
    limit::{Exceeded, Limit},
    units::size_text,
};

const DOMAIN: &str = "podplan";

// A status travels in headers, which many clients cap at 8 KiB. The message is sent percent-encoded, at up to three
// times its size, and again with the details in base64. These limits keep the worst case below the cap.
const MAX_MESSAGE_BYTES: usize = 800;
const MAX_PROBLEM_BYTES: usize = 1000;
const MAX_FIELD_BYTES: usize = 300;
const MAX_NAME_BYTES: usize = 253;

#[derive(Debug)]
pub enum Failure {
    Invalid(Box<InvalidRequest>),
    Exceeded(Exceeded),
    UnknownCompression,
    /// The body is not one gRPC message.
    Malformed(&'static str),
    Stalled,
    DeadlinePassed,
    CallerLeft,
    Panicked,
    NoMemory,
}

impl From<Exceeded> for Failure {
    fn from(exceeded: Exceeded) -> Self {
        Self::Exceeded(exceeded)
    }
}

impl Failure {
    /// Every code that a call can end with.
    pub const CODES: [(Code, &str); 8] = [
        (Code::Ok, "OK"),
        (Code::Cancelled, "CANCELLED"),
        (Code::InvalidArgument, "INVALID_ARGUMENT"),
        (Code::DeadlineExceeded, "DEADLINE_EXCEEDED"),
        (Code::ResourceExhausted, "RESOURCE_EXHAUSTED"),
        (Code::Unimplemented, "UNIMPLEMENTED"),
        (Code::Internal, "INTERNAL"),
        (Code::Unavailable, "UNAVAILABLE"),
    ];

    pub fn code(&self) -> Code {
        match self {
            Self::Invalid(_) | Self::Malformed(_) => Code::InvalidArgument,
            Self::Exceeded(_) => Code::ResourceExhausted,
            Self::UnknownCompression => Code::Unimplemented,
            Self::Stalled | Self::DeadlinePassed => Code::DeadlineExceeded,
            Self::CallerLeft => Code::Cancelled,
            Self::Panicked => Code::Internal,
            Self::NoMemory => Code::Unavailable,
        }
    }

    pub fn status(&self) -> Status {
        let message = match self {
            Self::Invalid(invalid) => return invalid_argument(invalid),
            Self::Malformed(problem) => return invalid_argument(&InvalidRequest::field("", *problem)),
            Self::Exceeded(exceeded) => return resource_exhausted(exceeded),
            Self::UnknownCompression => "gzip is the only compression that is accepted",
            Self::Stalled => "the request arrived too slowly for the server's --stall-timeout",
            Self::DeadlinePassed => "the deadline passed before the plan was ready",
            Self::CallerLeft => "the caller went away",
            Self::Panicked => "the planner failed on this request, which is a bug; the server's log says where",
            Self::NoMemory => "the system has no memory for this call",
        };
        let mut status = Status::new(self.code(), message);
        if matches!(self, Self::UnknownCompression) {
            status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static("gzip,identity"));
        }
        status
    }
}

fn resource_exhausted(&Exceeded { limit, value }: &Exceeded) -> Status {
    let (flag, size) = (format!("--{}", limit.flag()), size_text(value));
    let (reason, message) = match limit {
        Limit::RequestBytes => (
            "REQUEST_TOO_LARGE",
            format!("the request is larger than {size}; trim its objects, or raise the server's {flag}"),
        ),
        Limit::Pods => (
            "TOO_MANY_PODS",
            format!("the request has more than {value} pods or other objects; raise the server's {flag}"),
        ),
        Limit::Calls(_) => ("OVERLOADED", format!("the server is at its {flag} of {value}; try again")),
        Limit::Bytes(_) => ("OVERLOADED", format!("the server is at its {flag} of {size}; try again")),
        Limit::Workers(_) => {
            ("OVERLOADED", format!("the server's {flag} ({value}) were busy for half of the deadline; try again"))
        }
    };
    let metadata = [("flag".to_owned(), flag), ("limit".to_owned(), value.to_string())];
    let details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
    let mut status = Status::with_error_details(Code::ResourceExhausted, message, details);
    // A negative pushback tells a gRPC client not to retry. The jitter keeps refused callers from returning together.
    let pushback = limit.retry_after_ms().map_or(-1, |middle| fastrand::i32(middle / 2..=middle * 3 / 2));
    status.metadata_mut().insert("grpc-retry-pushback-ms", pushback.into());
    status
}

fn invalid_argument(invalid: &InvalidRequest) -> Status {
    let field = shorten(&invalid.field, MAX_FIELD_BYTES);
    let mut metadata = HashMap::from([("field".to_owned(), field.clone())]);
    if let Some(object) = &invalid.object {
        let parts = [("kind", &object.kind), ("namespace", &object.namespace), ("name", &object.name)];
        let known = parts.into_iter().filter(|(_, value)| !value.is_empty());
        metadata.extend(known.map(|(key, value)| (key.to_owned(), shorten(value, MAX_NAME_BYTES))));
    }
    metadata.extend(invalid.item.map(|item| ("item".to_owned(), item.to_string())));

    let mut details = ErrorDetails::with_bad_request_violation(field, shorten(&invalid.problem, MAX_PROBLEM_BYTES));
    details.set_error_info("INVALID_REQUEST", DOMAIN, metadata);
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
        let object = ObjectRef { kind: name.into(), namespace: name.into(), name: name.into(), group: name.into() };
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
