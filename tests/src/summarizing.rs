//! A planner that holds summaries to their promise: the same plan as with whole pods.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use podplan_api::v1::{self, json, plan_update_request::Form};
use podplan_simulator::{InProcess, Planner};
use prost::bytes::Bytes;

/// By the subject's kind and name, and the pod's JSON: a summary and its shape.
type Known = HashMap<(String, Bytes), (Bytes, Bytes)>;

#[derive(Debug, Default)]
pub struct Summarizing(RefCell<Known>);

impl Summarizing {
    /// The answer, and how many pods it had only as summaries.
    pub fn converse(&self, request: &v1::PlanUpdateRequest) -> Result<(v1::PlanUpdateResponse, usize), String> {
        let Some(Form::Objects(whole)) = &request.form else { return Ok((InProcess.plan_update(request.clone())?, 0)) };
        let subject = whole.subject.as_ref().map(|it| format!("{}/{}", it.kind, it.name)).unwrap_or_default();
        let key = |item: u32| match &whole.items[item as usize].form {
            Some(json::Form::Raw(text)) => (subject.clone(), text.clone()),
            other => (format!("{subject} {other:?}"), Bytes::new()),
        };
        let mut known = self.0.borrow_mut();
        // Near `max_operations`, each round may find pods that need no write, and so read further. But none may undo another.
        for _ in 0..=whole.items.len() {
            let (mut objects, mut shapes, mut sent) = (whole.clone(), BTreeSet::new(), 0);
            for (item, position) in objects.items.iter_mut().zip(0..) {
                if let Some((summary, shape)) = known.get(&key(position)) {
                    (item.form, sent) = (Some(json::Form::Raw(summary.clone())), sent + 1);
                    shapes.insert(shape.clone());
                }
            }
            let form = Some(Form::Objects(v1::Objects { summarize: true, shapes: Vec::from_iter(shapes), ..objects }));
            let mut answer = InProcess.plan_update(v1::PlanUpdateRequest { form, ..request.clone() })?;
            let v1::Summaries { insufficient, made, shapes } = answer.summaries.take().unwrap_or_default();
            known.extend(made.into_iter().map(|it| (key(it.item), (it.raw, shapes[it.shape as usize].clone()))));
            if insufficient.is_empty() {
                return Ok((answer, sent));
            }
            for item in insufficient {
                known.remove(&key(item)).ok_or("a whole pod is called insufficient")?;
            }
        }
        Err("summaries are still insufficient after a round for each object".to_owned())
    }
}

impl Planner for Summarizing {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        let (answer, summarized) = self.converse(&request)?;
        if summarized == 0 {
            return Ok(answer);
        }
        match InProcess.plan_update(request)? {
            whole if whole == answer => Ok(whole),
            whole => Err(format!("summaries change the plan from {:?} to {:?}", whole.plan, answer.plan)),
        }
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        InProcess.plan_injection(request)
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        InProcess.plan_spread(request)
    }
}
