//! PlanSpread in the Facts form.

use podplan_api::v1;

use crate::{InvalidRequest, Result, request::Common};

pub fn plan_spread(_facts: &v1::SpreadFacts, _common: &Common) -> Result<v1::PlanSpreadResponse> {
    Err(InvalidRequest::field("facts", "are not planned yet"))
}
