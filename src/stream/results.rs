//! What becomes of an item, as it is printed.

use super::Loaded;
use crate::corpus::{BadRecord, Id, Item, Place};
use crate::engine::layers::Backend;
use crate::engine::solver::Solver;
use crate::engine::tables::Tables;
use crate::engine::value::{ONE, Value};
use crate::engine::verdict::Verdict;
use serde::{Deserialize, Serialize};

impl<B: Backend> Solver<'_, B> {
    /// Solves a record's item. A limit that it passes makes it a bad record too.
    pub fn solve_record(&mut self, loaded: Loaded, place: &Place) -> Result<(Item, Verdict), BadRecord> {
        let item = loaded?;
        match self.solve(&item.story, &item.question, &item.options) {
            Ok(verdict) => Ok((item, verdict)),
            Err(fault) => Err(BadRecord { id: item.id, problem: format!("{place}: {fault}") }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Rules,
    Model,
    Unresolved,
    Error,
}

/// What the model's replies took, whether they came from the server or the cache.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub tokens_in: u64,
    pub tokens_out: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.tokens_in += more.tokens_in;
        self.tokens_out += more.tokens_out;
    }
}

/// A line of `solve`'s output.
#[derive(Serialize)]
pub struct ResultLine<'a> {
    pub id: &'a Id,
    pub status: Status,
    pub answer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<&'a str>,
    pub route: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// For reports. Nothing is computed in floating point.
pub fn to_float(number: Value) -> f64 {
    number as f64 / ONE as f64
}

impl<'a> ResultLine<'a> {
    pub fn new(solved: &'a Result<(Item, Verdict), BadRecord>, tables: &'a Tables) -> Self {
        match solved {
            Ok((item, verdict)) => Self {
                id: &item.id,
                status: if verdict.reason.is_none() { Status::Rules } else { Status::Unresolved },
                answer: verdict.answer().map(|choice| choice.text(&item.options)),
                guess: verdict.guess().map(|choice| choice.text(&item.options)),
                route: verdict.route.map(|route| tables.routes[route].name.as_str()),
                reason: verdict.reason.as_ref().map(ToString::to_string),
                margin: verdict.margin.map(to_float),
                usage: None,
            },
            Err(BadRecord { id, problem }) => {
                let (status, reason) = (Status::Error, Some(problem.clone()));
                Self { id, status, answer: None, guess: None, route: None, reason, margin: None, usage: None }
            }
        }
    }
}

/// A value as one line of JSON.
pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("results have only text keys");
    line.push(b'\n');
    line
}
