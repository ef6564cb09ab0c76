//! Finds the margin at which each route's answers can be promised a wanted precision.

use super::examples::Examples;
use super::{Labelled, Score, Settings, cross_validate, score};
use crate::engine::value::Value;
use crate::interpreter::Executable;
use crate::stream::to_float;
use crate::tools::measure::statistics::{GroupedShare, answers_to_promise};
use crate::tools::report::{share, table};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;
use std::fmt;

/// What a route would do with one threshold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Point {
    pub margin: f64,
    pub answered: usize,
    pub coverage: f64,
    pub precision: f64,
    /// The precision is no lower than this, with 95% confidence.
    pub lower_bound: f64,
}

#[derive(Debug, Serialize)]
pub struct RouteCalibration {
    pub route: String,
    pub items: usize,
    pub current_margin: f64,
    /// The smallest margin whose lower bound is high enough, if any is.
    pub chosen: Option<Point>,
    /// Whether some margin is precise enough on these items, though none can be promised to be.
    pub too_few_items: bool,
    /// From the widest margin down.
    pub curve: Vec<Point>,
}

#[derive(Debug, Serialize)]
pub struct Calibration {
    pub wanted_precision: f64,
    pub errors: usize,
    /// Whether each item was scored with weights that were fitted without its story.
    pub out_of_fold: bool,
    /// Those with answers that rest on a `weigh`.
    pub routes: Vec<RouteCalibration>,
}

/// The margin of an answer that rests on no `weigh`, which no threshold holds back.
const CERTAIN: Value = Value::MAX;

/// `scores` are those of one route, each with its group.
fn curve(mut scores: Vec<(&Score, usize)>) -> Vec<Point> {
    let items = scores.len();
    let margin_of = |(score, _): &(&Score, usize)| score.margin.unwrap_or(CERTAIN);
    scores.retain(|(score, _)| score.may_answer);
    scores.sort_by_key(|scored| Reverse(margin_of(scored)));
    let (mut right, mut answered, mut curve) = (GroupedShare::default(), 0, Vec::new());
    for alike in scores.chunk_by(|a, b| margin_of(a) == margin_of(b)) {
        alike
            .iter()
            .for_each(|&(score, group)| right.add(group, score.is_right));
        answered += alike.len();
        let margin = margin_of(&alike[0]);
        curve.extend((margin != CERTAIN && margin > 0).then(|| Point {
            margin: to_float(margin),
            answered,
            coverage: answered as f64 / items as f64,
            precision: right.share(),
            lower_bound: right.lower_bound(),
        }));
    }
    curve
}

/// Fitted weights are fitted again in folds, unless the items `are_unseen`.
pub fn calibrate(
    program: &mut Executable,
    labelled: &Labelled,
    settings: &Settings,
    (wanted_precision, are_unseen): (f64, bool),
) -> Result<Calibration> {
    let examples = (!are_unseen && !program.tables.weights.is_empty())
        .then(|| Examples::gather(program, labelled, settings.threads))
        .filter(|examples| !examples.all.is_empty());
    let scores = match &examples {
        Some(examples) => cross_validate(program, labelled, examples, settings)?,
        None => score(program, &Vec::from_iter(&labelled.items), settings.threads),
    };
    let routes = program
        .tables
        .routes
        .iter()
        .enumerate()
        .map(|(number, route)| {
            let scores = scores.iter().zip(labelled.groups.iter().copied());
            let scores: Vec<_> = scores.filter(|(it, _)| it.route == Some(number)).collect();
            let (items, curve) = (scores.len(), curve(scores));
            let chosen = curve.iter().rfind(|it| it.lower_bound >= wanted_precision);
            RouteCalibration {
                route: route.name.clone(),
                items,
                current_margin: to_float(route.threshold),
                chosen: chosen.copied(),
                too_few_items: chosen.is_none()
                    && curve.iter().any(|it| it.precision >= wanted_precision),
                curve,
            }
        });
    Ok(Calibration {
        wanted_precision,
        errors: labelled.errors,
        out_of_fold: examples.is_some(),
        routes: routes.filter(|route| !route.curve.is_empty()).collect(),
    })
}

impl RouteCalibration {
    fn row(&self) -> Vec<String> {
        let margin = match self.chosen {
            Some(point) => point.margin.to_string(),
            None if self.too_few_items => "too few items".to_owned(),
            None => "none is enough".to_owned(),
        };
        let rates = self
            .chosen
            .map(|it| [it.coverage, it.precision, it.lower_bound]);
        let names = [
            self.route.clone(),
            self.items.to_string(),
            self.current_margin.to_string(),
            margin,
        ];
        let rates = (0..3).map(|place| share(rates.map(|rates| rates[place])));
        names.into_iter().chain(rates).collect()
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.routes.is_empty() {
            return writeln!(
                out,
                "No answer to a labelled item rests on a `weigh`, so there is no margin to set."
            );
        }
        let header = [
            "route",
            "items",
            "margin now",
            "margin needed",
            "coverage",
            "precision",
            "at least",
        ];
        writeln!(
            out,
            "{}",
            table(&header, 1, self.routes.iter().map(RouteCalibration::row))
        )?;
        if self.routes.iter().any(|route| route.too_few_items) {
            let wanted = self.wanted_precision;
            match answers_to_promise(wanted) {
                Some(needed) => writeln!(
                    out,
                    "There are too few items to promise {wanted}: that takes {needed} answers even if all are right."
                ),
                None => writeln!(
                    out,
                    "No number of items can promise that every answer is right."
                ),
            }?;
        }
        let caution = match self.out_of_fold {
            true => "Each story was scored with weights that were fitted without it.",
            false => "Items that shaped the rules promise too much.",
        };
        writeln!(
            out,
            "Set it with `margin` in the route's `decide` block, or with --margin. {caution}"
        )
    }
}
