//! Mutated requests never cause a panic. `PODPLAN_MUTATIONS` sets how many are tried, and `PODPLAN_FIRST_MUTATION`
//! where to start: each has its number as its seed, so one that fails can be tried alone.

use std::{collections::BTreeMap, env, panic};

use fastrand::Rng;
use podplan_api::v1::{self, json::Form};
use podplan_simulator::{decode, encode};
use podplan_tests::*;
use prost_types::value::Kind;

use crate::{
    call,
    corpus::{self, Request},
    mutate,
};

const CLASSES: [&str; 16] = [
    "PlanInjection at admission",
    "PlanSpread at admission",
    "PlanSpread of a WorkloadSpread",
    "PlanSpread of facts",
    "PlanUpdate at admission",
    "PlanUpdate of a CloneSet",
    "PlanUpdate of a DaemonSet",
    "PlanUpdate of a Deployment",
    "PlanUpdate of a Pod",
    "PlanUpdate of a PodUnavailableBudget",
    "PlanUpdate of a Rollout",
    "PlanUpdate of a SidecarSet",
    "PlanUpdate of a StatefulSet",
    "PlanUpdate of a TrafficRouting",
    "PlanUpdate of a UnitedDeployment",
    "PlanUpdate of facts",
];

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn as_value(json: &Value) -> prost_types::Value {
    let kind = match json {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap()),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Array(items) => Kind::ListValue(prost_types::ListValue { values: items.iter().map(as_value).collect() }),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key.clone(), as_value(field))).collect();
            Kind::StructValue(prost_types::Struct { fields })
        }
    };
    prost_types::Value { kind: Some(kind) }
}

/// Changes one document. The subject and what is being admitted have the most to get wrong, and are chosen most.
fn mutate_document(rng: &mut Rng, request: &mut Request) {
    let (Some(objects), mut favoured) = request.parts() else { return };
    objects.set_answer_encoding(*mutate::pick(rng, &[v1::Encoding::Raw, v1::Encoding::Value]));
    let subject = objects.subject.clone().unwrap_or_default().kind;
    let mut others = Vec::new();
    for item in &mut objects.items {
        let Some(Form::Raw(text)) = &item.form else { continue };
        let is_kind = |kind: &str| String::from_utf8_lossy(text).contains(&format!(r#""kind":"{kind}","metadata""#));
        if [&subject, "SidecarSet", "WorkloadSpread"].into_iter().any(is_kind) { &mut favoured } else { &mut others }
            .push(item);
    }
    let mut choices = if others.is_empty() || (rng.bool() && !favoured.is_empty()) { favoured } else { others };
    let Some(chosen) = rng.choice(&mut choices) else { return };
    let Ok(mut document) = decode(Some(chosen)) else { return };
    mutate::json(rng, &mut document);
    **chosen =
        if rng.u8(..8) == 0 { v1::Json { form: Some(Form::Value(as_value(&document))) } } else { encode(&document) };
}

fn mutated(rng: &mut Rng, mut request: Request) -> Vec<u8> {
    let changes = *mutate::pick(rng, &[1, 1, 2, 3]);
    let of_documents = request.parts().0.is_some() && rng.u8(..4) > 0;
    if of_documents {
        (0..changes).for_each(|_| mutate_document(rng, &mut request));
        return request.encode();
    }
    let mut bytes = request.encode();
    let change = if rng.u8(..4) == 0 { mutate::bytes } else { mutate::protobuf };
    (0..changes).for_each(|_| change(rng, &mut bytes));
    bytes
}

#[test]
fn mutated_requests_cause_no_panic_and_many_still_plan() -> TestResult {
    let corpus = corpus::record()?;
    assert_eq!(corpus.keys().collect::<Vec<_>>(), CLASSES);
    let (first, count) = (setting("PODPLAN_FIRST_MUTATION", 0), setting("PODPLAN_MUTATIONS", 3000));
    let (mut panicked, mut outcomes) = (Vec::new(), BTreeMap::<&str, (u64, u64)>::new());
    for seed in first..first + count {
        let mut rng = Rng::with_seed(seed);
        let class = *mutate::pick(&mut rng, &CLASSES);
        let request = mutate::pick(&mut rng, &corpus[class]).clone();
        let (rpc, bytes) = (request.rpc(), mutated(&mut rng, request));
        let (planned, refused) = outcomes.entry(class).or_default();
        match panic::catch_unwind(|| call(rpc, bytes)) {
            Ok(Ok(_)) => *planned += 1,
            Ok(Err(_)) => *refused += 1,
            Err(_) => panicked.push(seed),
        }
    }
    let planned: u64 = outcomes.values().map(|(planned, _)| planned).sum();
    println!("{count} mutated requests: {planned} planned, {} panicked", panicked.len());
    assert!(panicked.is_empty(), "these mutations caused a panic: {panicked:?}");
    // Mutations that all failed at the door, or changed nothing, would prove little.
    for (class, (planned, refused)) in outcomes.into_iter().filter(|(_, (planned, refused))| planned + refused >= 200) {
        assert!(planned * 3 >= refused && refused > 0, "{class}: {planned} planned, {refused} refused");
    }
    Ok(())
}
