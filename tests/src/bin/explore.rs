//! The program behind `scripts/explore`.

use std::collections::BTreeMap;
use std::{
    num::NonZero,
    ops::Range,
    path::PathBuf,
    process::ExitCode,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use clap::Parser;
use podplan_simulator::Error;
use podplan_tests::TestResult;
use podplan_tests::explore::{Run, kind_of};

/// Plays random manifests, edits and faults through podplan, and checks every guarantee.
#[derive(Parser)]
#[command(name = "scripts/explore")]
struct Args {
    /// One seed, or those from A up to but not including B
    #[arg(long, value_name = "A..B", default_value = "0..10000", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Where the first failure of each kind is saved, shrunk, in a folder named after its seed
    #[arg(long, value_name = "FOLDER", default_value = "target/explore")]
    out: PathBuf,
}

/// A run that never comes to rest is slow to play, and is saved as far as it has shrunk by then.
const LONGEST_SHRINKING: Duration = Duration::from_secs(10);

fn parse_seeds(text: &str) -> Result<Range<u64>, String> {
    let seeds = match text.split_once("..") {
        Some((first, end)) => first.parse().ok().zip(end.parse().ok()),
        None => text.parse().ok().and_then(|only: u64| Some((only, only.checked_add(1)?))),
    };
    let seeds = seeds.map(|(first, end)| first..end).filter(|seeds| !seeds.is_empty());
    seeds.ok_or_else(|| "expected a seed such as 17, or a range such as 0..500".to_owned())
}

/// Runs `work` on every core, until the items are used up.
fn on_all_cores<T: Send, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Option<R> + Sync,
) -> Vec<R> {
    let items = Mutex::new(items);
    let drain = || std::iter::from_fn(|| items.lock().ok()?.next()).filter_map(&work).collect::<Vec<R>>();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(drain)).collect();
        workers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

fn report(kind: &str, seeds: &[u64], args: &Args) -> TestResult<String> {
    let first = seeds.first().ok_or("no seed failed")?;
    let began = Instant::now();
    let fails =
        |run: &Run| began.elapsed() < LONGEST_SHRINKING && run.play().is_err_and(|error| kind_of(&error) == kind);
    let (run, folder) = (Run::from_seed(*first).shrink(fails), args.out.join(first.to_string()));
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    let (error, command) = (run.play().err().map(|error| error.to_string()).unwrap_or_default(), run.save(&folder)?);
    Ok(format!("{kind}\n  {} failed, first {:?}\n  {error}\n  {command}\n", seeds.len(), &seeds[..seeds.len().min(8)]))
}

fn main() -> ExitCode {
    let (args, began) = (Args::parse(), Instant::now());
    let mut failures: Vec<(u64, Error)> =
        on_all_cores(args.seeds.clone(), |seed| Some((seed, Run::from_seed(seed).play().err()?)));
    failures.sort_by_key(|(seed, _)| *seed);
    let played =
        format!("{} seeds in {:.0?}: {} failed", args.seeds.end - args.seeds.start, began.elapsed(), failures.len());
    let mut by_kind: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for (seed, error) in &failures {
        by_kind.entry(kind_of(error)).or_default().push(*seed);
    }
    println!("{played}\n");
    on_all_cores(by_kind.iter(), |(kind, seeds)| {
        println!("{}", report(kind, seeds, &args).unwrap_or_else(|error| format!("{kind}: {seeds:?}: {error}")));
        None::<()>
    });
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
