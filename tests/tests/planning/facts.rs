//! The Facts form of PlanUpdate decides as the Objects form does.

use podplan_api::v1;
use podplan_simulator::timestamp;
use podplan_tests::*;
use proptest::{prelude::*, test_runner::RngSeed};

const WEB: &str = "CloneSet/web";

#[derive(Clone, Debug)]
struct Case {
    replicas: [u32; 2],
    limits: [u32; 3],
    in_place: bool,
    paused: bool,
    min_ready: u32,
    subsets: bool,
    /// For each pod: whether it is scattered, has priority, falls sick, and is marked.
    pods: Vec<[bool; 4]>,
    pauses: Vec<u32>,
}

fn cases() -> impl Strategy<Value = Case> {
    let traits = [0.4, 0.3, 0.15, 0.1].map(prop::bool::weighted);
    let parts = ([1..9_u32, 1..9], [0..3_u32, 0..3, 0..4], any::<[bool; 2]>(), prop::bool::weighted(0.15), 0..8_u32);
    (parts, prop::collection::vec(traits, 8), prop::collection::vec(1..12_u32, 5)).prop_map(
        |((replicas, [surge, down, partition], [in_place, subsets], paused, min_ready), pods, pauses)| {
            let limits = [surge, down.max(u32::from(surge == 0)), partition];
            Case { replicas, limits, in_place, paused, min_ready, subsets, pods, pauses }
        },
    )
}

fn workload(case: &Case) -> Value {
    let [surge, down, partition] = case.limits;
    let strategy = json!({
        "type": if case.in_place { "InPlaceIfPossible" } else { "ReCreate" },
        "maxSurge": surge, "maxUnavailable": down, "partition": partition, "paused": case.paused,
        "scatterStrategy": [{"key": "scattered", "value": "true"}],
        "priorityStrategy": {"weightPriority": [{"weight": 9, "matchSelector": {"matchLabels": {"first": "true"}}}]},
    });
    clone_set(case.replicas[0], json!({"minReadySeconds": case.min_ready, "updateStrategy": strategy}))
}

fn pod_facts(pod: &Object, in_place: bool) -> v1::PodFacts {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let annotation =
        |key| pod.annotation(key).and_then(|text| serde_json::from_str::<Value>(text).ok()).unwrap_or_default();
    let labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
    let created = text(&pod["metadata"]["creationTimestamp"]);
    v1::PodFacts {
        name: pod.name().to_owned(),
        revision: pod.label("controller-revision-hash").unwrap_or_default().to_owned(),
        labels: labels.map(|(key, value)| format!("{key}={}", text(value))).collect(),
        ready_since: pod.ready_since().map(timestamp),
        terminating: pod.is_terminating(),
        updating: pod.label("lifecycle.apps.kruise.io/state") == Some("Updating"),
        updatable_in_place: in_place,
        marked_for_deletion: pod.label("apps.kruise.io/specified-delete").is_some(),
        subset: text(&annotation("apps.kruise.io/matched-workloadspread")["subset"]),
        node: pod.node().unwrap_or_default().to_owned(),
        deletion_cost: annotation("controller.kubernetes.io/pod-deletion-cost").as_i64().unwrap_or(0) as i32,
        pending: pod["status"]["phase"] == "Pending",
        restarts: pod["status"]["containerStatuses"][0]["restartCount"].as_u64().unwrap_or(0) as u32,
        created_at: created.parse().ok(),
        ..Default::default()
    }
}

fn facts(case: &Case, cluster: &Cluster, update_revision: &str) -> TestResult<v1::UpdateFacts> {
    let (set, [surge, down, partition]) = (cluster.get(WEB)?, case.limits.map(|limit| limit.to_string()));
    let census: Value = serde_json::from_str(set.annotation("podplan.state/scatter").unwrap_or("{}"))?;
    let subset =
        |name: &str, cap: &str| v1::SubsetFacts { name: name.into(), max_replicas: cap.into(), ..Default::default() };
    Ok(v1::UpdateFacts {
        name: "web".into(),
        replicas: set["spec"]["replicas"].as_u64().map(|replicas| replicas as u32),
        update_revision: update_revision.into(),
        stable_revision: set["status"]["currentRevision"].as_str().unwrap_or_default().into(),
        partition,
        max_surge: surge,
        max_unavailable: down,
        paused: case.paused,
        min_ready_seconds: case.min_ready,
        ordering: Some(v1::Ordering {
            weights: vec![v1::WeightedSelector { weight: 9, selector: "first=true".into() }],
            scatter: vec!["scattered=true".into()],
            ..Default::default()
        }),
        subsets: if case.subsets { vec![subset("zone-a", "2"), subset("zone-b", "")] } else { Vec::new() },
        pods: cluster.list("Pod").iter().map(|pod| pod_facts(pod, case.in_place)).collect(),
        census: census["revision"].as_str().map(|revision| v1::Census {
            revision: revision.into(),
            classes: serde_json::from_value(census["classes"].clone()).unwrap_or_default(),
        }),
        ..Default::default()
    })
}

fn answer(facts: v1::UpdateFacts, now: podplan_simulator::Seconds) -> TestResult<v1::PlanUpdateResponse> {
    let form = Some(v1::plan_update_request::Form::Facts(facts));
    Ok(podplan_service::plan_update(&v1::PlanUpdateRequest { now: Some(timestamp(now)), form, ..Default::default() })?)
}

/// Compares the two forms on the cluster as it stands, and says how many decisions there were.
fn compare(case: &Case, cluster: &mut Cluster) -> TestResult<usize> {
    let plan = cluster.plan(WEB)?;
    let recorded = operations(&plan, Verb::Create, "ControllerRevision").first().map(|op| op.name.clone());
    let update_revision =
        recorded.or(cluster.get(WEB)?["status"]["updateRevision"].as_str().map(str::to_owned)).ok_or("none")?;
    let mut facts = facts(case, cluster, &update_revision)?;
    let response = answer(facts.clone(), cluster.now())?;
    facts.pods.reverse();
    assert_eq!(answer(facts, cluster.now())?, response, "the order of the pods changed the answer");
    let decisions = response.decisions.ok_or("no decisions")?;

    let by_objects = |verb, wanted: fn(ReasonCode) -> bool| -> Vec<_> {
        let chosen = operations(&plan, verb, "Pod")
            .into_iter()
            .filter(|op| op.reason.as_ref().is_some_and(|why| wanted(why.code())));
        chosen.map(|op| (op.name.clone(), op.reason.clone())).collect()
    };
    let by_facts = |chosen: &[v1::PodDecision]| -> Vec<_> {
        chosen.iter().map(|pod| (pod.name.clone(), pod.reason.clone())).collect()
    };
    assert_eq!(by_objects(Verb::Delete, |_| true), by_facts(&decisions.deletions));
    assert_eq!(by_objects(Verb::Patch, |code| code == ReasonCode::UpdateInPlace), by_facts(&decisions.updates));
    let created = operations(&plan, Verb::Create, "Pod")
        .into_iter()
        .map(|op| Ok((body(op)?["metadata"]["labels"]["controller-revision-hash"].clone(), op.reason.clone())));
    let wanted: Vec<_> = decisions.creations.iter().map(|pod| (json!(pod.revision), pod.reason.clone())).collect();
    assert_eq!(created.collect::<Result<Vec<_>, String>>()?, wanted);
    assert_eq!(plan.budget, response.plan.and_then(|plan| plan.budget));
    Ok(decisions.deletions.len() + decisions.updates.len() + decisions.creations.len())
}

/// Compares after each edit, and in mid-rollout whenever the limits are widened.
fn play(case: &Case) -> TestResult<usize> {
    let spread = case.subsets.then(|| workload_spread("CloneSet", json!([2, null]), json!({})));
    let mut cluster = settled([workload(case)].into_iter().chain(spread).collect::<Vec<_>>())?;
    for (pod, [scattered, first, sick, _]) in cluster.pods().iter().zip(&case.pods) {
        let labels = json!({"scattered": scattered.to_string(), "first": first.to_string()});
        cluster
            .edit(&format!("Pod/{}", pod.name()), json!({"metadata": {"labels": labels}}))?
            .set_sick(pod.name(), *sick)?;
    }
    let mut decided = compare(case, cluster.settle()?.set_image(WEB, "app:2")?)?;
    let mut case = case.clone();
    for (round, pause) in case.pauses.clone().into_iter().enumerate() {
        cluster.run(pause.into())?;
        case.limits[round % 2] += 1;
        case.replicas[0] = case.replicas[usize::from(round >= 2)];
        let spec = merged(workload(&case)["spec"].clone(), json!({"template": null}));
        cluster.edit(WEB, json!({"spec": spec}))?;
        if let Some(pod) = cluster.pods().get(round).filter(|_| case.pods[round][3]) {
            cluster.edit(
                &format!("Pod/{}", pod.name()),
                json!({"metadata": {"labels": {"apps.kruise.io/specified-delete": "true"}}}),
            )?;
        }
        decided += compare(&case, &mut cluster)?;
    }
    Ok(decided)
}

#[test]
fn both_forms_decide_alike() {
    let config =
        ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() };
    let decided = std::cell::Cell::new(0);
    let outcome = proptest::test_runner::TestRunner::new(config).run(&cases(), |case| {
        decided.set(decided.get() + play(&case).map_err(|error| TestCaseError::fail(error.to_string()))?);
        Ok(())
    });
    assert_eq!(outcome.map_err(|error| error.to_string()), Ok(()));
    assert!(decided.get() > 200, "only {} decisions were compared", decided.get());
}

#[test]
fn new_pods_are_named_and_placed() -> TestResult {
    let subsets = [("a", "2"), ("b", "")].map(|(name, cap)| v1::SubsetFacts {
        name: name.into(),
        max_replicas: cap.into(),
        ..Default::default()
    });
    let facts = v1::UpdateFacts {
        name: "web".into(),
        replicas: Some(3),
        update_revision: "v1".into(),
        subsets: subsets.into(),
        ..Default::default()
    };
    let creations = answer(facts.clone(), NOW)?.decisions.ok_or("no decisions")?.creations;
    assert_eq!(creations.iter().map(|pod| pod.subset.as_str()).collect::<Vec<_>>(), ["a", "a", "b"]);
    let refusal = answer(v1::UpdateFacts { replicas: None, ..facts }, NOW).unwrap_err().to_string();
    assert_eq!(refusal, "facts.replicas is required; send 0 to remove every pod");
    Ok(())
}
