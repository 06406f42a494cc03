//! Seeded runs of random specs, edits and faults through the whole Objects path. The cluster's watcher, which shares
//! nothing with the planner, checks Floor and Ceiling after every write; the cluster itself rejects an operation that
//! fails or changes nothing; and each run must end at its spec. A failure prints its seed, `CHURN_SEED` replays that
//! one run, and `CHURN_RUNS` sets the number of runs.

use podplan_tests::*;
use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};

#[derive(Clone, Debug)]
struct Run {
    replicas: u32,
    surge: u32,
    down: u32,
    min_ready: u32,
    in_place: bool,
    grace: u32,
    spread: bool,
    perform_first: Option<usize>,
    view_lag: u32,
    seed: u64,
    moves: Vec<(Move, u32)>,
}

#[derive(Clone, Copy, Debug)]
enum Move {
    Image(u32),
    Scale(u32),
    Partition(u32),
    Pause(bool),
    Lose(usize),
    Sick(usize),
    Quota(usize),
    DenyDeletions,
    Lift,
}

const BROKEN: u32 = 4;

fn runs() -> impl Strategy<Value = Run> {
    let any_move = prop_oneof![
        4 => (1..=BROKEN).prop_map(Move::Image),
        2 => (0..8_u32).prop_map(Move::Scale),
        2 => (0..8_u32).prop_map(Move::Partition),
        1 => any::<bool>().prop_map(Move::Pause),
        1 => (0..8_usize).prop_map(Move::Lose),
        1 => (0..8_usize).prop_map(Move::Sick),
        1 => (1..8_usize).prop_map(Move::Quota),
        1 => Just(Move::DenyDeletions),
        1 => Just(Move::Lift),
    ];
    let spec = (1..8_u32, 0..3_u32, 0..3_u32, prop_oneof![Just(0), Just(6)], any::<[bool; 3]>());
    let controller = (prop::option::of(1..3_usize), prop_oneof![Just(0), Just(2)], any::<u64>());
    (spec, controller, prop::collection::vec((any_move, 3..20_u32), 1..8)).prop_map(
        |(
            (replicas, surge, down, min_ready, [in_place, has_grace, spread]),
            (perform_first, view_lag, seed),
            moves,
        )| {
            let (down, grace) = (down.max(u32::from(surge == 0)), 4 * u32::from(has_grace));
            Run { replicas, surge, down, min_ready, in_place, grace, spread, perform_first, view_lag, seed, moves }
        },
    )
}

fn manifests(run: &Run, kind: &str) -> Vec<Value> {
    let limits = json!({"maxSurge": run.surge, "maxUnavailable": run.down});
    let workload = if kind == "CloneSet" {
        let method = if run.in_place { "InPlaceIfPossible" } else { "ReCreate" };
        let strategy =
            merged(limits, json!({"type": method, "inPlaceUpdateStrategy": {"gracePeriodSeconds": run.grace}}));
        clone_set(run.replicas, json!({"minReadySeconds": run.min_ready, "updateStrategy": strategy}))
    } else {
        deployment(run.replicas, json!({"minReadySeconds": run.min_ready, "strategy": {"rollingUpdate": limits}}))
    };
    run.spread.then(|| workload_spread(kind, json!([2, null]), json!({}))).into_iter().chain([workload]).collect()
}

fn hold(kind: &str, partition: Option<u32>, paused: Option<bool>) -> Value {
    match (kind, partition, paused) {
        ("CloneSet", Some(partition), _) => json!({"spec": {"updateStrategy": {"partition": partition}}}),
        ("CloneSet", _, Some(paused)) => json!({"spec": {"updateStrategy": {"paused": paused}}}),
        (_, _, Some(paused)) => json!({"spec": {"paused": paused}}),
        _ => json!({}),
    }
}

fn make(cluster: &mut Cluster, kind: &str, step: Move) -> Result<(), Error> {
    let subject = format!("{kind}/web");
    let pod = |cluster: &Cluster, index: usize| cluster.pods().get(index).map(|pod| pod.name().to_owned());
    match step {
        Move::Image(tag) => cluster.set_image(&subject, &format!("app:{tag}"))?,
        Move::Scale(replicas) => cluster.scale(&subject, replicas)?,
        Move::Partition(partition) => cluster.edit(&subject, hold(kind, Some(partition), None))?,
        Move::Pause(paused) => cluster.edit(&subject, hold(kind, None, Some(paused)))?,
        Move::Lose(index) | Move::Sick(index) => match pod(cluster, index) {
            Some(name) if matches!(step, Move::Lose(_)) => cluster.lose(&name)?,
            Some(name) => cluster.set_sick(&name, true)?,
            None => cluster,
        },
        Move::Quota(pods) => cluster.pod_quota(pods),
        // A ReplicaSet whose deletions are refused exceeds any ceiling, whoever plans its size.
        Move::DenyDeletions if kind == "CloneSet" => cluster.deny(|request| request.action == Action::Delete),
        Move::DenyDeletions => cluster,
        Move::Lift => cluster.lift_refusals(),
    };
    Ok(())
}

/// A cluster at rest, whose controller will from now on work under the run's handicaps.
fn disturbed(manifests: Vec<Value>, run: &Run) -> TestResult<Cluster> {
    let mut cluster = settled(manifests)?;
    cluster.break_image(&format!("app:{BROKEN}")).start_jitter(3, 9, run.seed);
    (cluster.settings.perform_first, cluster.settings.view_lag) = (run.perform_first, run.view_lag.into());
    Ok(cluster)
}

/// Makes the moves under guard, heals the cluster, and returns the replicas that are left.
fn make_moves(
    cluster: &mut Cluster,
    run: &Run,
    subject: &str,
    make: impl Fn(&mut Cluster, Move) -> Result<(), Error>,
) -> TestResult<u32> {
    let mut replicas = run.replicas;
    let guard = |cluster: &mut Cluster, least: u32, most: u32| {
        cluster.guard(least.saturating_sub(run.down) as usize, (most + run.surge) as usize, run.min_ready.into());
    };
    for &(step, seconds) in &run.moves {
        let before = replicas;
        replicas = if let Move::Scale(scaled) = step { scaled } else { replicas };
        // A controller is bound only by what it has had time to see.
        let is_unseen = run.view_lag > 0 && matches!(step, Move::Lose(_) | Move::Sick(_));
        guard(cluster, if is_unseen { 0 } else { before.min(replicas) }, before.max(replicas));
        make(cluster, step)?;
        cluster.run((run.view_lag + u32::from(is_unseen)).into())?;
        guard(cluster, replicas, replicas);
        let plan = cluster.run(seconds.into())?.last_plan(subject)?;
        if plan.verdict() != Verdict::Done && plan.waits.is_empty() && plan.operations.is_empty() {
            return Err(format!("work is left, and no wait says why: {plan:?}").into());
        }
    }
    for pod in cluster.pods() {
        cluster.set_sick(pod.name(), false)?;
    }
    cluster.lift_refusals();
    Ok(replicas)
}

fn play(run: &Run, kind: &str) -> TestResult {
    let subject = format!("{kind}/web");
    let mut cluster = disturbed(manifests(run, kind), run)?;
    let replicas = make_moves(&mut cluster, run, &subject, |cluster, step| make(cluster, kind, step))?;
    cluster.edit(&subject, hold(kind, Some(0), None))?.edit(&subject, hold(kind, None, Some(false)))?;
    cluster.set_image(&subject, "app:9")?.run(100)?.settle()?;
    check_at_rest(&mut cluster, run, &subject, replicas as usize)
}

fn check_at_rest(cluster: &mut Cluster, run: &Run, subject: &str, replicas: usize) -> TestResult {
    let plan = cluster.plan(subject)?;
    let updated = cluster.pods().iter().filter(|pod| pod.image("app") == Some("app:9")).count();
    let found = (cluster.pods().len(), updated, cluster.available(), plan.verdict(), plan.operations.len());
    if found != (replicas, replicas, replicas, Verdict::Done, 0) {
        return Err(format!("at rest with {replicas} replicas: {found:?}, {:?}", plan.waits).into());
    }
    let in_first = cluster.pods().iter().filter(|pod| cluster.zone_of(pod) == Some("a")).count();
    let were_replaced = !run.in_place || subject.starts_with("Deployment");
    if run.spread && were_replaced && in_first != replicas.min(2) {
        return Err(format!("the layout is {:?}", cluster.zones()).into());
    }
    Ok(())
}

/// A Deployment under a Rollout. `Partition` stands for an approval, and `Pause` pauses the Rollout.
fn play_release(run: &Run) -> TestResult {
    let (web, release) = ("Deployment/web", "Rollout/web");
    let mut objects = manifests(&Run { spread: false, ..run.clone() }, "Deployment");
    objects.push(rollout("Deployment", json!([1, "50%", "100%"]), json!({})));
    let mut cluster = disturbed(objects, run)?;
    let pause = |paused: bool| json!({"spec": {"strategy": {"paused": paused}}});
    let replicas = make_moves(&mut cluster, run, release, |cluster, step| match step {
        Move::Partition(_) => cluster.approve(release).map(drop),
        Move::Pause(paused) => cluster.edit(release, pause(paused)).map(drop),
        _ => make(cluster, "Deployment", step),
    })?;
    let had_pods = cluster.available() > 0;
    cluster.edit(release, pause(false))?.set_image(web, "app:9")?.run(100)?.settle()?;
    if had_pods && replicas > 1 && cluster.images("app").last() != Some(&("app:9", 1)) {
        return Err(format!("the first step ends with {:?}", cluster.images("app")).into());
    }
    for _ in 0..2 {
        cluster.approve(release)?.settle()?;
    }
    check_at_rest(&mut cluster, &Run { spread: false, ..run.clone() }, release, replicas as usize)
}

/// A SidecarSet over a ReplicaSet of a fixed size. `in_place` stands for a hot upgrade, and `Scale` for a wait.
fn play_sidecars(run: &Run) -> TestResult {
    let (set, down, replicas) = ("SidecarSet/log", run.down.max(1), run.replicas as usize);
    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let container = json!({"name": "log", "image": "app:1"});
    let container = if run.in_place { merged(container, json!({"upgradeStrategy": hot})) } else { container };
    let spec = json!({"containers": [container], "updateStrategy": {"maxUnavailable": down}});
    let mut cluster = disturbed(vec![sidecar_set(spec), replica_set("web", run.replicas, json!({}))], run)?;
    let strategy = |fields: Value| json!({"spec": {"updateStrategy": fields}});
    cluster.guard(replicas.saturating_sub(down as usize), replicas, 0);
    for &(step, seconds) in &run.moves {
        match step {
            Move::Image(tag) => drop(cluster.set_image(set, &format!("app:{tag}"))?),
            Move::Partition(kept) => drop(cluster.edit(set, strategy(json!({"partition": kept})))?),
            Move::Pause(paused) => drop(cluster.edit(set, strategy(json!({"paused": paused})))?),
            Move::DenyDeletions => drop(cluster.deny(|request| request.actor == Actor::Controller)),
            Move::Lift => drop(cluster.lift_refusals()),
            // By design, a pod that is down for another reason than its sidecar does not spend the budget.
            Move::Scale(_) | Move::Lose(_) | Move::Sick(_) | Move::Quota(_) => {}
        }
        cluster.run(seconds.into())?;
    }
    cluster.lift_refusals().set_image(set, "app:9")?.edit(set, strategy(json!({"partition": 0, "paused": false})))?;
    let plan = cluster.run(400)?.settle()?.plan(set)?;
    let wanted: &[&str] = if run.in_place { &["app:9", "empty:1"] } else { &["app:9"] };
    let is_upgraded = |pod: &Object| {
        let mut images: Vec<_> = ["log", "log-1", "log-2"].iter().filter_map(|name| pod.image(name)).collect();
        images.sort_unstable();
        images == wanted
    };
    let upgraded = cluster.pods().iter().filter(|pod| is_upgraded(pod)).count();
    let found = (upgraded, cluster.available(), plan.verdict(), plan.operations.len());
    if found != (replicas, replicas, Verdict::Done, 0) {
        return Err(format!("at rest with {replicas} pods: {found:?}, {:?}", plan.waits).into());
    }
    Ok(())
}

fn number_in(variable: &str) -> TestResult<Option<u64>> {
    let Ok(text) = std::env::var(variable) else { return Ok(None) };
    Ok(Some(text.parse().map_err(|_| format!("{variable} must be a whole number, not {text:?}"))?))
}

/// The seed alone decides the run, and what a failing one shrinks to.
fn play_seed(seed: u64, play: impl Fn(&Run) -> TestResult) -> Result<(), String> {
    let config = ProptestConfig {
        cases: 1,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 150,
        ..Default::default()
    };
    TestRunner::new(config)
        .run(&runs(), |run| play(&run).map_err(|error| TestCaseError::fail(error.to_string())))
        .map_err(|error| format!("seed {seed} fails; replay it with CHURN_SEED={seed}. {error}"))
}

fn churn(play: impl Fn(&Run) -> TestResult) -> TestResult {
    if let Some(seed) = number_in("CHURN_SEED")? {
        return Ok(play_seed(seed, play)?);
    }
    Ok((0..number_in("CHURN_RUNS")?.unwrap_or(40)).try_for_each(|seed| play_seed(seed, &play))?)
}

#[test]
fn a_clone_set_keeps_its_guarantees() -> TestResult {
    churn(|run| play(run, "CloneSet"))
}

#[test]
fn a_deployment_keeps_its_guarantees() -> TestResult {
    churn(|run| play(run, "Deployment"))
}

#[test]
fn a_deployment_under_a_rollout_keeps_its_guarantees() -> TestResult {
    churn(play_release)
}

#[test]
fn a_sidecar_set_keeps_its_guarantees() -> TestResult {
    churn(play_sidecars)
}

#[test]
fn a_failure_names_the_seed_that_replays_it() {
    let failure = |seed| play_seed(seed, |run| Err(format!("{run:?}").into())).err().unwrap_or_default();
    assert!(failure(7).contains("CHURN_SEED=7"), "{}", failure(7));
    let drawn = |seed| {
        let drawn = std::cell::RefCell::new(String::new());
        let outcome = play_seed(seed, |run| {
            drawn.replace(format!("{run:?}"));
            Ok(())
        });
        assert_eq!(outcome, Ok(()));
        drawn.into_inner()
    };
    assert_eq!(drawn(7), drawn(7));
    assert_ne!(drawn(7), drawn(8));
}
