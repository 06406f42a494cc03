//! Hot upgrade.

use super::*;

fn mesh(empty_image: &str) -> Value {
    let strategy = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": empty_image});
    json!({"containers": [{"name": "mesh", "image": "mesh:1", "upgradeStrategy": strategy}]})
}

fn halves(pod: &Object) -> [&str; 2] {
    ["mesh-1", "mesh-2"].map(|half| pod.image(half).unwrap_or_default())
}

#[test]
fn the_idle_half_takes_over_and_the_other_is_emptied_one_pod_at_a_time() -> TestResult {
    let mut cluster = fleet(2, mesh("empty:1"))?;
    cluster.guard(1, 2, 0).set_image(SET, "mesh:2")?.settle()?;
    let steps: Vec<_> = cluster.events_of(&[EventKind::Restarted]).iter().map(|event| halves(&event.pod)).collect();
    assert_eq!(steps, [["mesh:1", "mesh:2"], ["empty:1", "mesh:2"]].repeat(2));

    let pod = cluster.pods().remove(0);
    let version = |key: &str, half: &str| pod.annotation(&format!("{key}.sidecarset.kruise.io/{half}"));
    assert_eq!((version("version", "mesh-1"), version("versionalt", "mesh-2")), (Some("0"), Some("0")));
    assert_eq!(version("version", "mesh-2"), version("versionalt", "mesh-1"));
    assert_eq!(halves(&cluster.set_image(SET, "mesh:3")?.settle()?.pods()[0]), ["mesh:3", "empty:1"]);
    Ok(())
}

#[test]
fn a_broken_half_gives_way_to_a_revert_or_a_fix() -> TestResult {
    for (image, wanted) in [("mesh:1", ["mesh:1", "empty:1"]), ("mesh:3", ["empty:1", "mesh:3"])] {
        let mut cluster = fleet(2, mesh("empty:1"))?;
        cluster.break_image("bad:2").guard(1, 2, 0).set_image(SET, "bad:2")?.settle()?;
        assert!(waits(cluster.last_plan(SET)?).contains(&ReasonCode::HotUpgradeHandover));
        cluster.set_image(SET, image)?.settle()?;
        assert_eq!(cluster.pods().iter().map(|pod| halves(pod)).collect::<Vec<_>>(), [wanted; 2]);
        assert_eq!(cluster.available(), 2);
    }
    Ok(())
}

#[test]
fn a_pause_lets_a_begun_upgrade_finish() -> TestResult {
    let mut cluster = fleet(2, mesh("empty:1"))?;
    cluster.set_image(SET, "mesh:2")?.run(1)?.edit(SET, json!({"spec": {"updateStrategy": {"paused": true}}}))?;
    assert_eq!(cluster.settle()?.images("mesh-1"), [("empty:1", 1), ("mesh:1", 1)]);
    Ok(())
}

#[test]
fn another_empty_image_restarts_nothing() -> TestResult {
    let mut cluster = fleet(2, mesh("empty:1"))?;
    cluster.edit(SET, json!({"spec": mesh("empty:2")}))?.settle()?;
    assert_eq!((restarted(&cluster), waits(cluster.last_plan(SET)?)), (vec![], vec![ReasonCode::NotUpdatable]));
    Ok(())
}
