//! Writing to the terminal. All text passes through [`Page`], which makes hidden characters visible.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use bailiwick_core::text::visible;
use serde::Serialize;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Longer cells push their own row out, and not the whole column.
const WIDEST_COLUMN: usize = 48;

pub(crate) type Cell = (Style, String);

/// A screen of styled text. Colour is dropped for pipes and under `NO_COLOR`.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    pub(crate) fn line(&mut self, style: Style, text: impl AsRef<str>) -> &mut Page {
        self.put(style, text.as_ref());
        self.0.push('\n');
        self
    }

    /// A label and its value, such as `Task  Read the reports`.
    pub(crate) fn field(&mut self, label: &str, style: Style, value: impl AsRef<str>) -> &mut Page {
        self.put(BOLD, &format!("{label:<10}"));
        self.line(style, value)
    }

    /// A heading over indented, aligned rows. Nothing is shown if there are none.
    pub(crate) fn section(
        &mut self,
        heading: &str,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> &mut Page {
        let rows: Vec<Vec<Cell>> = rows.into_iter().collect();
        if rows.is_empty() {
            return self;
        }
        self.line(PLAIN, "").line(BOLD, heading);
        let length = |(_, text): &Cell| visible(text).chars().count();
        let width = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(length)
                .filter(|n| *n <= WIDEST_COLUMN)
                .max()
        };
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns)
            .map(|column| width(column).unwrap_or(0))
            .collect();
        for row in &rows {
            let mut gap = 2;
            for (cell, width) in row.iter().zip(&widths) {
                if !cell.1.is_empty() {
                    self.0.push_str(&" ".repeat(std::mem::take(&mut gap)));
                    self.put(cell.0, &cell.1);
                }
                gap += width.saturating_sub(length(cell))
                    + if *width > 0 || !cell.1.is_empty() {
                        2
                    } else {
                        0
                    };
            }
            self.0.push('\n');
        }
        self
    }

    pub(crate) fn append(&mut self, other: &Page) -> &mut Page {
        self.0.push_str(&other.0);
        self
    }

    pub(crate) fn to_stdout(&self) -> io::Result<()> {
        unless_closed(anstream::stdout().write_all(self.0.as_bytes()))
    }

    pub(crate) fn to_stderr(&self) -> io::Result<()> {
        unless_closed(anstream::stderr().write_all(self.0.as_bytes()))
    }

    fn put(&mut self, style: Style, text: &str) {
        let _ = write!(self.0, "{style}{}{style:#}", visible(text));
    }
}

/// Prints `value` as one line of JSON if that was asked for, and else as a page.
pub(crate) fn show<T: Serialize>(
    json: bool,
    value: &T,
    page: impl FnOnce(&T) -> Page,
) -> anyhow::Result<()> {
    match json {
        true => write_json(value, io::stdout()),
        false => Ok(page(value).to_stdout()?),
    }
}

pub(crate) fn write_json(value: &impl Serialize, mut out: impl Write) -> anyhow::Result<()> {
    let mut line = String::new();
    // JSON leaves some terminal controls as they are.
    for c in serde_json::to_string(value)?.chars() {
        if c.is_ascii_graphic() || visible(c.encode_utf8(&mut [0; 4])).chars().eq([c]) {
            line.push(c);
        } else {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .try_for_each(|unit| write!(line, "\\u{unit:04x}"))?;
        }
    }
    Ok(unless_closed(writeln!(out, "{line}"))?)
}

/// A page of one sentence.
pub(crate) fn sentence(text: impl AsRef<str>) -> Page {
    let mut page = Page::default();
    page.line(PLAIN, text);
    page
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn time(millis: u64) -> String {
    let instant = i64::try_from(millis)
        .ok()
        .and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok());
    instant
        .map(|instant| instant.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
        .unwrap_or_default()
}

pub(crate) fn failure(error: &anyhow::Error, json: bool) {
    let message = error.to_string();
    let mut page = Page::default();
    page.put(BAD, "error: ");
    for line in message.lines() {
        page.line(PLAIN, line);
    }
    let _ = page.to_stderr();
    if json {
        let _ = write_json(&serde_json::json!({ "error": message }), io::stdout());
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| {
        if error.kind() == ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(error)
        }
    })
}
