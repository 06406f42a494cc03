//! A simulation's report as one page that needs nothing else.

use std::fmt::Write;

use serde_json::Value;

use super::{items, text_of};

const PAGE: &str = include_str!("page.html");
const LEFT: f64 = 200.0;
const WIDTH: f64 = 900.0;
const CHART_HEIGHT: f64 = 130.0;
/// Beyond this a page shows an even sample of the pods, since a browser cannot draw them all.
const MOST_LANES: usize = 600;
/// Told apart with the common kinds of colour blindness, too.
const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];

/// Takes the report as `-o json` prints it.
pub fn render(report: &Value) -> String {
    let spans = || items(&report["pods"]).iter().flat_map(|pod| items(&pod["spans"]));
    let moments = ["samples", "traffic", "steps", "stages"]
        .into_iter()
        .flat_map(|key| items(&report[key]))
        .map(|it| number(&it["at"]));
    let last = moments.chain(spans().map(|span| number(&span["from"]))).fold(1.0, f64::max);
    let mut by_age: Vec<&Value> = spans().collect();
    by_age.sort_by(|a, b| number(&a["from"]).total_cmp(&number(&b["from"])));
    let mut versions: Vec<&str> = Vec::new();
    for version in by_age.into_iter().map(|span| text_of(&span["version"])) {
        if !versions.contains(&version) {
            versions.push(version);
        }
    }
    let page = Page { report, start: -last * 0.04, end: last * 1.06, versions };
    let body = [page.heading(), page.availability(), page.traffic(), page.steps(), page.lanes()].concat();
    PAGE.replace("<!-- report -->", &body)
}

struct Page<'r> {
    report: &'r Value,
    /// The seconds at the two edges of the time axis.
    start: f64,
    end: f64,
    versions: Vec<&'r str>,
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

/// Safe between tags and in a quoted attribute.
fn escape(text: &str) -> String {
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")]
        .iter()
        .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

impl Page<'_> {
    fn x(&self, seconds: f64) -> f64 {
        LEFT + WIDTH * (seconds.clamp(self.start, self.end) - self.start) / (self.end - self.start)
    }

    fn colour(&self, version: &str) -> &'static str {
        COLOURS[self.versions.iter().position(|known| *known == version).unwrap_or(0) % COLOURS.len()]
    }

    fn heading(&self) -> String {
        let report = self.report;
        let zones =
            report["layout"]["zones"].as_object().into_iter().flatten().map(|(zone, pods)| format!("{zone}: {pods}"));
        let figures = [
            ("duration", format!("{} s", number(&report["durationSeconds"]))),
            ("lowest availability", number(&report["lowestAvailable"]).to_string()),
            ("peak pods", number(&report["peakPods"]).to_string()),
            ("final layout", zones.collect::<Vec<_>>().join(", ")),
        ];
        let figures =
            figures.map(|(name, value)| format!("<div><dt>{name}</dt><dd>{}</dd></div>", escape(&value))).concat();
        let (outcome, reason) = (escape(text_of(&report["outcome"])), escape(text_of(&report["reason"])));
        format!("<h1><span class=\"outcome {outcome}\">{outcome}</span> {reason}</h1><dl>{figures}</dl>")
    }

    /// A drawing on the shared time axis, with its grid and the stages' lines behind `content`.
    fn drawing(&self, label: &str, height: f64, content: &str) -> String {
        let magnitude = 10_f64.powf((self.end / 10.0).log10().floor()).max(1.0);
        let tick =
            [1.0, 2.0, 5.0, 10.0].map(|factor| factor * magnitude).into_iter().find(|tick| self.end / tick <= 12.0);
        let tick = tick.unwrap_or(10.0 * magnitude);
        let mut svg = format!(
            "<svg role=\"img\" aria-label=\"{label}\" viewBox=\"0 0 {} {}\">",
            LEFT + WIDTH + 10.0,
            height + 20.0
        );
        for seconds in (0..=12).map(|nth| f64::from(nth) * tick).filter(|&seconds| seconds <= self.end) {
            let (x, y) = (self.x(seconds), height + 14.0);
            let _ = write!(
                svg,
                "<path class=\"grid\" d=\"M{x:.1} 0V{height}\"/><text class=\"mid\" x=\"{x:.1}\" y=\"{y}\">{seconds} s</text>"
            );
        }
        for stage in items(&self.report["stages"]) {
            let _ = write!(svg, "<path class=\"stage\" d=\"M{:.1} 0V{height}\"/>", self.x(number(&stage["at"])));
        }
        svg + content + "</svg>"
    }

    fn availability(&self) -> String {
        const LINES: [&str; 4] = ["ceiling", "floor", "live", "available"];
        let samples = items(&self.report["samples"]);
        let values = || samples.iter().flat_map(|sample| LINES.map(|line| number(&sample[line])));
        let (low, high) = (values().fold(f64::MAX, f64::min).min(1e9), values().fold(0.0, f64::max));
        let y = |pods: f64| CHART_HEIGHT - 10.0 - (CHART_HEIGHT - 20.0) * (pods - low) / (high - low).max(1.0);
        let mut svg = String::new();
        for line in LINES {
            let first = samples.first().map_or(0.0, |sample| y(number(&sample[line])));
            let path = samples
                .iter()
                .map(|sample| format!("H{:.1}V{:.1}", self.x(number(&sample["at"])), y(number(&sample[line]))));
            let _ = write!(
                svg,
                "<path class=\"line {line}\" d=\"M{LEFT} {first:.1}{}H{}\"/>",
                path.collect::<String>(),
                LEFT + WIDTH
            );
        }
        for pods in [low, high].into_iter().filter(|_| !samples.is_empty()) {
            let _ =
                write!(svg, "<text class=\"end\" x=\"{}\" y=\"{:.1}\">{pods} pods</text>", LEFT - 8.0, y(pods) + 4.0);
        }
        for (index, sample) in samples.iter().enumerate() {
            let from = self.x(number(&sample["at"]));
            let to = samples.get(index + 1).map_or(LEFT + WIDTH, |next| self.x(number(&next["at"])));
            let figures = LINES.map(|line| format!("{line} {}", number(&sample[line]))).join(", ");
            let (width, at) = (to - from, number(&sample["at"]));
            let _ = write!(
                svg,
                "<rect class=\"probe\" x=\"{from:.1}\" width=\"{width:.1}\" height=\"{CHART_HEIGHT}\" data-tip=\"{at} s: {figures}\"/>"
            );
        }
        let keys = LINES.map(|line| format!("<span><i class=\"key {line}\"></i>{line}</span>")).concat();
        format!(
            "<h2>Availability <small>{keys}</small></h2>{}",
            self.drawing("Available pods between floor and ceiling", CHART_HEIGHT, &svg)
        )
    }

    /// One chart for each Rollout that has routes.
    fn traffic(&self) -> String {
        let all = items(&self.report["traffic"]);
        let rollouts = std::collections::BTreeSet::from_iter(all.iter().map(|sample| text_of(&sample["rollout"])));
        let chart = |name: &str| {
            let samples: Vec<&Value> = all.iter().filter(|sample| sample["rollout"] == name).collect();
            let keys = "<span><i class=\"key new\"></i>to the new version</span><span><i class=\"key lost\"></i>found no pod</span>";
            let drawing = self.drawing("The new version's share of the requests", CHART_HEIGHT, &self.shares(&samples));
            format!("<h2>Requests of {} <small>{keys}</small></h2>{drawing}", escape(name))
        };
        rollouts.into_iter().map(chart).collect()
    }

    fn shares(&self, samples: &[&Value]) -> String {
        let (y, mut svg) =
            (|percent: f64| CHART_HEIGHT - 10.0 - (CHART_HEIGHT - 20.0) * percent / 100.0, String::new());
        for (class, key) in [("lost", "lost"), ("new", "toNew")] {
            let path: String = samples
                .iter()
                .map(|it| format!("H{:.1}V{:.1}", self.x(number(&it["at"])), y(number(&it[key]))))
                .collect();
            let _ = write!(svg, "<path class=\"line {class}\" d=\"M{LEFT} {:.1}{path}H{}\"/>", y(0.0), LEFT + WIDTH);
        }
        for percent in [0.0, 100.0] {
            let _ =
                write!(svg, "<text class=\"end\" x=\"{}\" y=\"{:.1}\">{percent}%</text>", LEFT - 8.0, y(percent) + 4.0);
        }
        for (index, sample) in samples.iter().enumerate() {
            let [at, new, lost] = ["at", "toNew", "lost"].map(|key| number(&sample[key]));
            let (from, to) =
                (self.x(at), samples.get(index + 1).map_or(LEFT + WIDTH, |next| self.x(number(&next["at"]))));
            let tip = format!(
                "{at} s: {new}%{} to the new version, {lost}% found no pod",
                if sample["matches"] == true { " and the matches" } else { "" }
            );
            let _ = write!(
                svg,
                "<rect class=\"probe\" x=\"{from:.1}\" width=\"{:.1}\" height=\"{CHART_HEIGHT}\" data-tip=\"{tip}\"/>",
                to - from
            );
        }
        svg
    }

    fn steps(&self) -> String {
        let stages = items(&self.report["stages"])
            .iter()
            .map(|stage| ("you", stage, String::new(), text_of(&stage["title"]).to_owned()));
        let steps = items(&self.report["steps"]).iter().map(|step| {
            let (action, count) = (text_of(&step["action"]), number(&step["count"]));
            let pods = items(&step["pods"]).iter().map(text_of).collect::<Vec<_>>().join(", ");
            (action, step, count.to_string(), format!("{action} {count}: {}\n{pods}", text_of(&step["reason"])))
        });
        let (mut rows, mut svg): (Vec<&str>, _) = (Vec::new(), String::new());
        let mut marks: Vec<(usize, f64, f64, String)> = Vec::new();
        for (row, entry, count, tip) in stages.chain(steps) {
            let row = rows.iter().position(|known| *known == row).unwrap_or_else(|| {
                rows.push(row);
                rows.len() - 1
            });
            // Steps of one second and one action share a mark.
            let (at, count) = (number(&entry["at"]), count.parse().unwrap_or(0.0));
            match marks.iter_mut().rev().take(8).find(|mark| mark.0 == row && mark.1 == at) {
                Some(mark) => (mark.2, mark.3) = (mark.2 + count, format!("{}\n{tip}", mark.3)),
                None => marks.push((row, at, count, tip)),
            }
        }
        let y = |row: usize| 12.0 + 24.0 * row as f64;
        for (row, name) in rows.iter().enumerate() {
            let _ =
                write!(svg, "<text class=\"end\" x=\"{}\" y=\"{}\">{}</text>", LEFT - 8.0, y(row) + 4.0, escape(name));
        }
        for (row, at, count, tip) in marks {
            let (x, y, label) = (self.x(at), y(row), if count > 0.0 { count.to_string() } else { "▸".to_owned() });
            let width = 10.0 + 7.0 * label.chars().count() as f64;
            let _ = write!(
                svg,
                "<g class=\"step\" tabindex=\"0\" data-tip=\"{at} s: {}\"><rect x=\"{:.1}\" y=\"{}\" width=\"{width}\" height=\"18\" rx=\"9\"/>\
                 <text class=\"mid\" x=\"{x:.1}\" y=\"{}\">{label}</text></g>",
                escape(&tip),
                x - width / 2.0,
                y - 9.0,
                y + 4.0
            );
        }
        format!(
            "<h2>Steps <small>hover for the reason</small></h2>{}",
            self.drawing("Steps", y(rows.len()) - 12.0, &svg)
        )
    }

    fn lanes(&self) -> String {
        let all = items(&self.report["pods"]);
        let pods: Vec<&Value> = all.iter().step_by(all.len().div_ceil(MOST_LANES).max(1)).collect();
        let (has_names, mut svg) = (pods.len() <= 80, String::new());
        let lane = if has_names { 16.0 } else { 2.0 };
        for (index, pod) in pods.iter().enumerate() {
            let (y, name, zone) = (lane * index as f64, text_of(&pod["name"]), text_of(&pod["zone"]));
            if has_names {
                let short: String = name.chars().skip(name.chars().count().saturating_sub(26)).collect();
                let _ = write!(
                    svg,
                    "<text class=\"end\" x=\"{}\" y=\"{}\">{}</text>",
                    LEFT - 8.0,
                    y + 11.0,
                    escape(&short)
                );
            }
            for span in items(&pod["spans"]) {
                let (from, to) = (number(&span["from"]), span["to"].as_f64().unwrap_or(self.end));
                // What was so before the run, or still is at its end, reaches the edge.
                let is_last = std::ptr::eq(span, items(&pod["spans"]).last().unwrap_or(span));
                let lasts = is_last && span["state"] != "terminating" && to >= number(&self.report["durationSeconds"]);
                let was_there = from <= 0.0 && span["state"] == "ready";
                let (left, right) =
                    (if was_there { LEFT } else { self.x(from) }, if lasts { LEFT + WIDTH } else { self.x(to) });
                let (state, version) = (text_of(&span["state"]), text_of(&span["version"]));
                let tip = format!("{name} in {zone}\n{state} from {from} s: {version}\n{}", text_of(&span["reason"]));
                let _ = write!(
                    svg,
                    "<rect class=\"{}\" x=\"{left:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"{}\" fill=\"{}\" data-tip=\"{}\"/>",
                    escape(state),
                    (right - left).max(1.0),
                    lane * 0.8,
                    self.colour(version),
                    escape(tip.trim_end())
                );
            }
        }
        let key = |version: &&str| {
            format!("<span><i style=\"background:{}\"></i>{}</span>", self.colour(version), escape(version))
        };
        let keys: String = self.versions.iter().map(key).collect();
        let sampled =
            if pods.len() < all.len() { format!("; {} of {} pods", pods.len(), all.len()) } else { String::new() };
        let drawing = self.drawing("One lane for each pod", lane * pods.len() as f64, &svg);
        format!("<h2>Pods <small>{keys}<span>pale: starting; grey: terminating{sampled}</span></small></h2>{drawing}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn users_text_stays_text_and_each_pod_has_a_lane() {
        let markup = "\"><script>alert(1)</script>";
        let pod = json!({"name": markup, "zone": markup, "spans": [{"from": 0, "to": 5, "state": "ready", "version": markup, "reason": markup}]});
        let page = render(&json!({
            "outcome": "done", "reason": markup, "pods": [pod, pod], "stages": [{"at": 0, "title": markup}],
            "steps": [{"at": 1, "action": markup, "count": 1, "pods": [markup], "reason": markup}], "layout": {"zones": {markup: 1}},
        }));
        assert_eq!((page.matches("<script>").count(), page.matches("<rect class=\"ready\"").count()), (1, 2));
    }
}
