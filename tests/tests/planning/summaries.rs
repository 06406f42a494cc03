//! Summaries in the place of pods. That they never change a plan is checked on every run of the search.

use podplan_api::v1::{self, json::Form, plan_update_request};
use podplan_simulator::{encode, timestamp};
use podplan_tests::*;

const PODS: usize = 6;

/// The objects of a settled cluster, the subject first.
fn objects(kind: &str) -> TestResult<Vec<Value>> {
    let strategy = json!({"updateStrategy": {"type": "InPlaceIfPossible", "maxUnavailable": 2}});
    let mut objects = settled([sidecar_set(json!({})), clone_set(PODS as u32, strategy)])?.snapshot();
    objects.sort_by_key(|object| (object["kind"] != kind, object["kind"] != "Pod"));
    Ok(objects)
}

fn request(objects: v1::Objects, subject: &Value) -> v1::PlanUpdateRequest {
    let text = |pointer| subject.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let subject = v1::ObjectRef { kind: text("/kind"), name: text("/metadata/name"), ..Default::default() };
    let form = plan_update_request::Form::Objects(v1::Objects { subject: Some(subject), ..objects });
    v1::PlanUpdateRequest { now: Some(timestamp(NOW)), form: Some(form), ..Default::default() }
}

fn ask(objects: &v1::Objects, subject: &Value) -> TestResult<(Plan, v1::Summaries)> {
    let answer = podplan_service::plan_update(&request(objects.clone(), subject))?;
    Ok((answer.plan.unwrap_or_default(), answer.summaries.unwrap_or_default()))
}

/// With a summary in the place of each pod.
fn summarized(all: &[Value]) -> TestResult<v1::Objects> {
    let mut objects = v1::Objects { summarize: true, ..complete(all) };
    let (_, summaries) = ask(&objects, &all[0])?;
    assert_eq!(summaries.made.len(), PODS);
    for made in summaries.made {
        objects.items[made.item as usize].form = Some(Form::Raw(made.raw));
    }
    Ok(v1::Objects { shapes: summaries.shapes, ..objects })
}

#[test]
fn pods_at_rest_share_one_shape_and_give_the_same_plan() -> TestResult {
    for kind in ["CloneSet", "SidecarSet"] {
        let all = objects(kind)?;
        let objects = summarized(&all)?;
        assert_eq!(objects.shapes.len(), 1, "{kind}");
        assert_eq!(ask(&objects, &all[0])?, (ask(&complete(&all), &all[0])?.0, v1::Summaries::default()), "{kind}");
    }
    Ok(())
}

#[test]
fn a_plan_asks_at_once_for_just_the_pods_that_it_patches() -> TestResult {
    for (kind, image) in
        [("CloneSet", "/spec/template/spec/containers/0/image"), ("SidecarSet", "/spec/containers/0/image")]
    {
        let mut all = objects(kind)?;
        let mut objects = summarized(&all)?;
        *all[0].pointer_mut(image).ok_or("no image")? = "next:2".into();
        objects.items[0] = encode(&all[0]);
        let (whole, _) = ask(&complete(&all), &all[0])?;
        let is_patched =
            |item: &u32| whole.operations.iter().any(|it| all[*item as usize]["metadata"]["name"] == *it.name);
        let patched: Vec<u32> = (1..=PODS as u32).filter(is_patched).collect();

        let (waiting, summaries) = ask(&objects, &all[0])?;
        assert_eq!((waits(&waiting), waiting.operations.len()), (vec![ReasonCode::ObjectsMissing], 0));
        assert!(!patched.is_empty() && summaries.insufficient == patched, "{kind}: {summaries:?}");
        patched.iter().for_each(|&item| objects.items[item as usize] = encode(&all[item as usize]));
        assert_eq!(ask(&objects, &all[0])?, (whole, v1::Summaries::default()), "{kind}");
    }
    Ok(())
}

#[test]
fn a_summary_without_its_shape_or_beside_its_own_pod_is_asked_for_whole() -> TestResult {
    let all = objects("CloneSet")?;
    let mut objects = summarized(&all)?;
    let other_shape = [&objects.shapes[0][..], b" "].concat().into();
    for shapes in [vec![], vec![other_shape]] {
        let (plan, summaries) = ask(&v1::Objects { shapes, ..objects.clone() }, &all[0])?;
        assert_eq!((plan.operations.len(), summaries.insufficient.len()), (0, PODS));
    }
    objects.items.push(encode(&all[2]));
    assert_eq!(ask(&objects, &all[0])?.1.insufficient, [2]);
    Ok(())
}

#[test]
fn a_planner_that_expects_no_summaries_refuses_them() -> TestResult {
    let all = objects("CloneSet")?;
    let error = ask(&v1::Objects { summarize: false, ..summarized(&all)? }, &all[0]).err().ok_or("it planned")?;
    assert!(error.to_string().contains("objects.items[1]"), "{error}");
    Ok(())
}

#[test]
fn a_damaged_summary_causes_no_panic_and_a_cut_one_no_plan() -> TestResult {
    let all = objects("SidecarSet")?;
    let mut objects = summarized(&all)?;
    let Some(Form::Raw(sound)) = objects.items[1].form.clone() else { return Err("no summary".into()) };
    for position in 1..sound.len() {
        objects.items[1].form = Some(Form::Raw(sound.slice(..position)));
        assert_eq!(ask(&objects, &all[0])?.1.insufficient, [1], "cut at {position}");
        for byte in [0, 0x7f, 0xff] {
            objects.items[1].form =
                Some(Form::Raw([&sound[..position], &[byte], &sound[position + 1..]].concat().into()));
            ask(&objects, &all[0])?;
        }
    }
    Ok(())
}

#[test]
fn pods_that_lack_a_field_get_no_summary_even_from_a_plan_that_needs_none() -> TestResult {
    let mut all = objects("SidecarSet")?;
    all[0]["metadata"]["deletionTimestamp"] = all[0]["metadata"]["creationTimestamp"].clone();
    let mut objects = v1::Objects { summarize: true, ..complete(&all) };
    assert_eq!(ask(&objects, &all[0])?.1.made.len(), PODS);
    objects.trimmed = vec![v1::Trim { kind: "Pod".into(), kept: vec!["metadata.name".into()], ..Default::default() }];
    let (plan, summaries) = ask(&objects, &all[0])?;
    assert_eq!((plan.needs.len(), summaries.made.len()), (0, 0));
    Ok(())
}
