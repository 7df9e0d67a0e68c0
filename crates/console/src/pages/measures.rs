//! The three measures of each workflow, plotted over time.

use askama::Template;
use bailiwick_authority::{Measures, Point};
use http::StatusCode;

use super::{Frame, render, text};
use crate::exchange::{Problem, Reply, Visit};

/// The plotted area, in the units of the template's `viewBox`.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 100.0;
const WIDEST_STEP: f64 = 30.0;
const PERIODS: [(&str, &str); 4] = [
    ("7 days", "7d"),
    ("30 days", "30d"),
    ("A year", "365d"),
    ("All", ""),
];

type Series = (&'static str, &'static str, fn(&Point) -> u64);

/// Each plot's title, and its series from the bottom up: a name, a class and a figure.
const PLOTS: [(&str, &[Series]); 3] = [
    (
        "Granted against used",
        &[
            ("used", "used", |it| it.debt.used),
            ("unused", "unused", |it| it.debt.unused()),
            ("open-ended", "open", |it| it.debt.open_ended),
        ],
    ),
    ("Denials", &[("denied calls", "denied", |it| it.denied)]),
    (
        "Expansions",
        &[("expansions", "expanded", |it| it.expansions)],
    ),
];

#[derive(Template)]
#[template(path = "measures.html")]
struct MeasuresPage<'p> {
    frame: Frame<'p>,
    measures: Measures,
    since: String,
}

struct Plot {
    title: &'static str,
    series: &'static [Series],
    /// The value at the top of the axis.
    top: f64,
    bars: Vec<Bar>,
}

struct Bar {
    class: &'static str,
    path: String,
    label: String,
}

pub(super) fn page(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let page = MeasuresPage {
        measures: visit.measures()?,
        since: visit.query("since").unwrap_or_default(),
        frame: Frame::of(visit.console, visit.base, "Measures")?,
    };
    render(StatusCode::OK, &page)
}

impl MeasuresPage<'_> {
    fn periods(&self) -> [(&'static str, &'static str); PERIODS.len()] {
        PERIODS
    }

    fn plots(&self, points: &[Point]) -> [Plot; PLOTS.len()] {
        PLOTS.map(|(title, series)| Plot::of(title, series, points))
    }
}

impl Plot {
    /// Stacked bars of the mean for a run.
    fn of(title: &'static str, series: &'static [Series], points: &[Point]) -> Plot {
        let mean = |point: &Point, (.., figure): &Series| figure(point) as f64 / point.runs as f64;
        let totals = points
            .iter()
            .map(|point| series.iter().map(|it| mean(point, it)).sum());
        let top = totals.fold(1.0, f64::max).ceil();
        let step = WIDTH / points.len() as f64;
        let width = step.min(WIDEST_STEP) * 0.8;
        let mut bars = Vec::new();
        for (place, point) in points.iter().enumerate() {
            let (x, mut y) = (place as f64 * step + (step - width) / 2.0, HEIGHT);
            for one @ (name, class, _) in series.iter().filter(|it| mean(point, it) > 0.0) {
                let height = mean(point, one) / top * HEIGHT;
                y -= height;
                bars.push(Bar {
                    class,
                    path: format!("M{x:.1} {y:.1}h{width:.1}v{height:.1}h-{width:.1}z"),
                    label: format!(
                        "{:.1} {name}, {}",
                        mean(point, one),
                        text::ago(&point.started)
                    ),
                });
            }
        }
        Plot {
            title,
            series,
            top,
            bars,
        }
    }
}
