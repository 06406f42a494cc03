//! Showing rows: redrawn in place on a terminal, and as a line for each change in a log.

use std::{
    collections::HashSet,
    io::{self, IsTerminal},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

use super::row::Row;
use crate::{
    error::Error,
    live::{self, Format},
    output::text,
    terminal,
};

pub struct Screen {
    format: Format,
    is_for_one: bool,
    is_watch: bool,
    /// Set on a terminal.
    live: Option<ProgressBar>,
    /// The lines of the last look.
    shown: HashSet<String>,
    warned: HashSet<String>,
}

impl Screen {
    pub fn new(format: Format, is_for_one: bool, is_watch: bool) -> Self {
        let style = ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        let is_live = is_watch && format == Format::Text && io::stdout().is_terminal() && !bar.is_hidden();
        Self {
            format,
            is_for_one,
            is_watch,
            live: is_live.then_some(bar),
            shown: HashSet::new(),
            warned: HashSet::new(),
        }
    }

    /// Each is told once.
    pub fn warn(&mut self, message: String) {
        if !self.warned.contains(&message) {
            let tell = || terminal::tell("warning", &message);
            self.live.as_ref().map_or_else(tell, |bar| bar.suspend(tell));
            self.warned.insert(message);
        }
    }

    pub fn show(&mut self, rows: &[Row]) -> Result<(), Error> {
        if let Some(bar) = &self.live {
            bar.set_message(self.page(rows));
            return Ok(());
        }
        let before = std::mem::replace(&mut self.shown, rows.iter().map(Row::line).collect());
        let time = jiff::Timestamp::now().strftime("%H:%M:%S");
        for row in rows.iter().filter(|row| !before.contains(&row.line())) {
            terminal::print(&match self.format {
                Format::Text => format!("{time} {}\n", terminal::line(&row.line())),
                Format::Json => terminal::json(&row.json()?.to_string()),
            })?;
        }
        Ok(())
    }

    pub fn finish(&mut self, rows: &[Row]) -> Result<(), Error> {
        self.live.take().inspect(ProgressBar::finish_and_clear);
        match (self.format, rows) {
            (Format::Text, []) => {
                terminal::tell("note", "there is nothing here that podplan plans for");
                Ok(())
            }
            (Format::Text, _) => terminal::print(&(self.page(rows) + "\n")),
            (Format::Json, _) if self.is_watch => self.show(rows),
            (Format::Json, [only]) if self.is_for_one => live::print_json(&only.json()?),
            (Format::Json, _) => {
                live::print_json(&json!({"items": rows.iter().map(Row::json).collect::<Result<Vec<Value>, _>>()?}))
            }
        }
    }

    fn page(&self, rows: &[Row]) -> String {
        let lines = match rows {
            [only] if self.is_for_one => only.page(),
            _ => {
                text::table([Row::HEADINGS.map(str::to_owned)].into_iter().chain(rows.iter().map(Row::cells)).collect())
            }
        };
        lines.iter().map(|line| terminal::line(line.trim_end())).collect::<Vec<_>>().join("\n")
    }
}
