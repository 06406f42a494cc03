//! The layer that keeps calls apart: it reads a request under a reservation, and gives it a thread to be planned on.

mod capacity;
mod intake;
mod peek;
mod pool;
mod schedule;

use std::sync::Arc;

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use tower::service_fn;
use tracing::Instrument;

pub use capacity::{Lane, Lanes};
pub use schedule::PlanFn;

use crate::{
    call::{Call, Next, Outcome},
    codec::{self, Receiver},
    failure::Failure,
    settings::Settings,
};
use schedule::Scheduler;

/// Makes a service of the synchronous planner.
pub fn service(plan: PlanFn, lanes: &Lanes, settings: &Settings) -> impl Next + use<> {
    let scheduler = Arc::new(Scheduler { plan, lanes: lanes.clone(), settings: settings.clone() });
    service_fn(move |request| {
        let scheduler = Arc::clone(&scheduler);
        // Boxed, so that the layers above do not copy its state.
        Box::pin(async move { Ok(answer(&scheduler, request).await.into_response()) })
    })
}

async fn answer(scheduler: &Arc<Scheduler>, request: Request) -> Result<Response, Failure> {
    let (call, Scheduler { lanes, settings, .. }) = (Call::of(&request), &**scheduler);
    let receiver = Receiver::new(request, call.arrived, settings.stall_timeout);
    let reading = intake::read(&call, receiver, lanes, settings.max_request_bytes);
    let (message, reservation) = reading.instrument(tracing::info_span!("read")).await?;
    let (answered, reservation) = scheduler.plan(&call, message, reservation).await?;
    let message = match reservation {
        Some(held) => codec::until_taken(answered.response, held, settings.stall_timeout, call.connection.clone()),
        None => answered.response.into(),
    };
    Ok(Outcome::Answered(answered.summary).attach(codec::reply(message)?))
}
