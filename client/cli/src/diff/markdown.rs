//! A preview for a pull request: a table, and the whole text below it. Users' words stand only in code.

use super::{fates::Fate, report::Report, text};
use crate::terminal;

pub fn render(report: &Report) -> String {
    let mut page = format!("### podplan diff: {}\n\n{}\n\n", report.outcome.words(), code(&report.reason));
    let touched: Vec<_> = report.workloads.iter().filter(|workload| !workload.is_untouched()).collect();
    page += match touched.len() {
        0 => "No pod is touched.\n",
        _ => concat!(
            "| Workload | In place | Recreated | Added | Deleted | Claims deleted | Lowest available | Approvals |\n",
            "|---|--:|--:|--:|--:|--:|--:|--:|\n"
        ),
    };
    for it in touched {
        let in_place = it.count(Fate::RestartedInPlace) + it.count(Fate::UpdatedInPlace);
        let counts =
            [in_place, it.count(Fate::Recreated), it.pods_added, it.count(Fate::Deleted)].map(|n| n.to_string());
        let claims =
            if it.claims_deleted.is_empty() { "0".to_owned() } else { format!("**{}**", it.claims_deleted.len()) };
        let lowest = format!("{} (floor {})", it.figures.lowest_available, it.figures.floor);
        let name = code(&it.title()).replace('|', "\\|");
        page += &format!("| {name} | {} | {claims} | {lowest} | {} |\n", counts.join(" | "), it.approvals.len());
    }
    // No line can end a block that is marked by its indentation.
    let details: String = text::render(report).lines().map(|line| format!("    {line}\n")).collect();
    page + &format!("\n<details><summary>Details</summary>\n\n{details}\n</details>\n")
}

fn code(text: &str) -> String {
    format!("`{}`", terminal::line(text).replace('`', "'"))
}
