//! The search over the whole product, at a size that suits every change.

use podplan_api::v1;
use podplan_simulator::{Guarantee, InProcess, Planner};
use podplan_tests::explore::{OPTIONS, Run};
use podplan_tests::*;

fn play(seeds: std::ops::Range<u64>) {
    let failures: Vec<String> = seeds
        .filter_map(|seed| Some(format!("scripts/explore --seeds {seed}: {}", Run::from_seed(seed).play().err()?)))
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

// Two tests, so that they run side by side.
#[test]
fn the_first_seeds_keep_every_guarantee() {
    play(0..150);
}

#[test]
fn the_next_seeds_keep_every_guarantee() {
    play(150..300);
}

#[test]
fn the_search_tries_every_option() {
    let missing: Vec<_> = podplan_kubernetes::Options::NAMES
        .iter()
        .filter(|name| **name != podplan_tests::explore::HANDOVER && OPTIONS.iter().all(|(it, _)| it != *name))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

/// Plans for other objects than the cluster has.
struct Misled(Fault);

/// Changes a CloneSet's spec.
type Fault = fn(&mut Value);

impl Planner for Misled {
    fn plan_update(&self, mut request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        if let Some(v1::plan_update_request::Form::Objects(objects)) = &mut request.form {
            for item in &mut objects.items {
                let mut object: Value = podplan_simulator::decode(Some(item))?;
                if object["kind"] == "CloneSet" && object["apiVersion"] == "apps.kruise.io/v1alpha1" {
                    self.0(&mut object["spec"]);
                }
                *item = podplan_simulator::encode(&object);
            }
        }
        InProcess.plan_update(request)
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        InProcess.plan_injection(request)
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        InProcess.plan_spread(request)
    }
}

#[test]
fn the_search_catches_a_planner_that_breaks_a_guarantee() {
    let faults: [(Guarantee, Fault); 4] = [
        (Guarantee::Floor, |spec| spec["updateStrategy"]["maxUnavailable"] = json!("100%")),
        (Guarantee::Ceiling, |spec| spec["replicas"] = json!(20)),
        (Guarantee::Consent, |spec| spec["updateStrategy"]["partition"] = json!(0)),
        (Guarantee::Data, |spec| spec["scaleStrategy"]["disablePVCReuse"] = json!(true)),
    ];
    for (guarantee, fault) in faults {
        let is_caught = |seed| matches!(Run::from_seed(seed).play_with(Misled(fault)), Err(Error::Breach(it)) if it.guarantee == guarantee);
        assert!((0..600).any(is_caught), "{guarantee:?}");
    }
}

/// Each was found by a longer search. They are saved as files, since a seed means another run with every new field.
#[test]
fn runs_that_once_failed_keep_every_guarantee() -> TestResult {
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/runs"))?.collect::<Result<Vec<_>, _>>()?;
    assert!(!folders.is_empty());
    for folder in folders {
        Run::load(&folder.path())?.play().map_err(|error| format!("{:?}: {error}", folder.file_name()))?;
    }
    Ok(())
}
