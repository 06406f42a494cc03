//! `podplan update`, `inject` and `spread`: read, plan, print.

use std::process::ExitCode;

use podplan_api::v1;
use podplan_service::resources::UNAVAILABLE_BUDGET;

use crate::{
    args::{Format, Task},
    call::{self, Answer},
    error::{BAD_INPUT, Error, REFUSED},
    origins::Origins,
    output,
    request::{self, Request},
    terminal,
};

pub fn run(task: &Task) -> Result<ExitCode, Error> {
    let (mut request, origins) = request::build(task)?;
    let mut status = 0;
    let mut plan = |request: &mut Request| {
        let answer = plan(task, request, &origins)?;
        // A stored mistake still has a plan, which is printed.
        if let Some(wait) = answer.plan.waits.iter().find(|wait| wait.code() == v1::ReasonCode::SpecInvalid) {
            terminal::tell("error", &wait.message);
            status = BAD_INPUT;
        } else if answer.pods.iter().any(|pod| pod.refusal.is_some()) {
            status = REFUSED;
        }
        Ok::<_, Error>(answer)
    };
    let printed = match task.common.output {
        Format::Request => terminal::json(&request.to_protojson()?),
        Format::Json => output::json::render(&plan(&mut request)?)?,
        Format::Text => output::text::render(&plan(&mut request)?, request.pods(), task.common.verbose)?,
        Format::Pod if request.pods().is_empty() => {
            return Err(Error::Input("-o pod needs a pod: use `inject` or `spread` with --pod FILE".into()));
        }
        Format::Pod => output::pod::render(&plan(&mut request)?, request.pods())?,
    };
    terminal::print(&printed)?;
    Ok(ExitCode::from(status))
}

fn plan(task: &Task, request: &mut Request, origins: &Origins) -> Result<Answer, Error> {
    if let Some(objects) = request.objects_mut() {
        objects.set_answer_encoding(v1::Encoding::Raw);
    }
    let ask = |request: &Request| match &task.common.remote.server {
        Some(address) => call::on_server(&task.common.remote, address, request, origins),
        None => call::in_process(request, origins),
    };
    let answer = ask(request)?;
    // A request that was saved in format 1 lists no budgets, since its plan read none.
    let needs = &answer.plan.needs;
    let lacks_only_budgets = !needs.is_empty() && needs.iter().all(|need| need.kind == UNAVAILABLE_BUDGET.kind);
    let Some(objects) = request.objects_mut().filter(|_| lacks_only_budgets) else { return Ok(answer) };
    terminal::tell("warning", "the saved request does not list PodUnavailableBudgets, so it is planned without any");
    objects.listed.extend(answer.plan.needs);
    ask(request)
}
