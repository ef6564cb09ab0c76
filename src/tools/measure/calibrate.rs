//! Finds the margin at which each route's answers reach a wanted precision.

use crate::corpus::{Place, warn};
use crate::engine::Reason;
use crate::engine::value::Value;
use crate::interpreter::Executable;
use crate::stream::{CorpusArguments, StreamError, map_in_order, solve_record, to_float};
use crate::tools::grading::Grader;
use crate::tools::report::{ratio, share, table};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

/// What a route would do with one threshold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Point {
    pub margin: f64,
    pub answered: usize,
    pub coverage: f64,
    pub precision: f64,
}

#[derive(Debug, Serialize)]
pub struct RouteCalibration {
    pub route: String,
    pub items: usize,
    pub current_margin: f64,
    /// The smallest margin that is precise enough, if any is.
    pub chosen: Option<Point>,
    /// From the widest margin down.
    pub curve: Vec<Point>,
}

#[derive(Debug, Serialize)]
pub struct Calibration {
    pub wanted_precision: f64,
    pub errors: usize,
    /// Those with answers that rest on a `weigh`.
    pub routes: Vec<RouteCalibration>,
}

/// For each margin, how many answers have it and how many of those are right.
type Margins = BTreeMap<Value, (usize, usize)>;
/// The margin of an answer that rests on no `weigh`, which no threshold holds back.
const CERTAIN: Value = Value::MAX;

fn curve(margins: &Margins, items: usize) -> Vec<Point> {
    let (mut answered, mut right) = (0, 0);
    let points = margins
        .iter()
        .rev()
        .filter_map(|(&margin, &(more, more_right))| {
            (answered, right) = (answered + more, right + more_right);
            let (coverage, precision) = (ratio(answered, items)?, ratio(right, answered)?);
            (margin != CERTAIN && margin > 0).then_some(Point {
                margin: to_float(margin),
                answered,
                coverage,
                precision,
            })
        });
    points.collect()
}

pub fn calibrate(
    program: &Executable,
    corpus: &CorpusArguments,
    wanted_precision: f64,
) -> Result<Calibration, StreamError> {
    let grader = &Grader::new(&program.tables.lexicon);
    let new_worker = || {
        let mut solver = program.solver();
        move |loaded, place: &Place| {
            let (item, verdict) = solve_record(&mut solver, loaded, place, false)?;
            let right = grader.is_right(
                &item,
                verdict
                    .choice
                    .as_ref()
                    .map(|choice| choice.text(&item.options)),
            );
            let may_answer = verdict
                .reason
                .is_none_or(|reason| reason.cause == Reason::LOW_MARGIN);
            Ok(verdict.route.zip(right).map(|found| {
                (
                    found,
                    may_answer.then_some(verdict.margin.unwrap_or(CERTAIN)),
                )
            }))
        }
    };
    let (mut found, mut errors) = (vec![(0, Margins::new()); program.tables.routes.len()], 0);
    map_in_order(corpus, new_worker, |results| {
        for result in results {
            match result {
                Ok(None) => {}
                Ok(Some(((route, right), margin))) => {
                    found[route].0 += 1;
                    if let Some((answers, right_ones)) =
                        margin.map(|margin| found[route].1.entry(margin).or_default())
                    {
                        (*answers, *right_ones) = (*answers + 1, *right_ones + usize::from(right));
                    }
                }
                Err(crate::corpus::BadRecord { problem, .. }) => {
                    errors += 1;
                    warn(format_args!("{problem}"));
                }
            }
        }
        Ok(())
    })?;
    let routes = program
        .tables
        .routes
        .iter()
        .zip(found)
        .map(|(route, (items, margins))| {
            let curve = curve(&margins, items);
            let chosen = curve
                .iter()
                .rfind(|point| point.precision >= wanted_precision)
                .copied();
            RouteCalibration {
                route: route.name.clone(),
                items,
                current_margin: to_float(route.threshold),
                chosen,
                curve,
            }
        });
    Ok(Calibration {
        wanted_precision,
        errors,
        routes: routes.filter(|route| !route.curve.is_empty()).collect(),
    })
}

impl fmt::Display for Calibration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.routes.is_empty() {
            return writeln!(
                out,
                "No answer to a labelled item rests on a `weigh`, so there is no margin to set."
            );
        }
        let row = |route: &RouteCalibration| {
            let margin = route.chosen.map_or("none is enough".to_owned(), |point| {
                point.margin.to_string()
            });
            let rates = [
                route.chosen.map(|point| point.coverage),
                route.chosen.map(|point| point.precision),
            ]
            .map(share);
            [
                route.route.clone(),
                route.items.to_string(),
                route.current_margin.to_string(),
                margin,
            ]
            .into_iter()
            .chain(rates)
            .collect()
        };
        let header = [
            "route",
            "items",
            "margin now",
            "margin needed",
            "coverage",
            "precision",
        ];
        write!(out, "{}", table(&header, 1, self.routes.iter().map(row)))?;
        writeln!(
            out,
            "\nSet it with `margin` in the route's `decide` block. Items that shaped the rules promise too much."
        )
    }
}
