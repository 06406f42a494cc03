//! The controller's way to podplan.

use podplan_api::v1::{self, json::Form};
use serde_json::Value;

/// The three calls of `podplan.v1.Planner`. An error is a message for people.
pub trait Planner {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String>;
    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String>;
    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String>;
}

/// Plans in this process.
#[derive(Clone, Copy, Debug, Default)]
pub struct InProcess;

impl Planner for InProcess {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        podplan_service::plan_update(&request).map_err(|error| error.to_string())
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        podplan_service::plan_injection(&request).map_err(|error| error.to_string())
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        podplan_service::plan_spread(&request).map_err(|error| error.to_string())
    }
}

/// A document in the raw form.
pub fn encode(document: &Value) -> v1::Json {
    v1::Json { form: Some(Form::Raw(document.to_string().into())) }
}

/// Reads a body or a patch in the raw form, which is the one that the controller asks for.
pub fn decode(json: Option<&v1::Json>) -> Result<Value, String> {
    match json.and_then(|json| json.form.as_ref()) {
        Some(Form::Raw(bytes)) => {
            serde_json::from_slice(bytes).map_err(|error| format!("a document is not JSON: {error}"))
        }
        _ => Err("a document is missing, or not in the raw form".into()),
    }
}
