//! What becomes of an item, as it is printed.

use super::Loaded;
use super::grading::Grader;
use crate::corpus::{BadRecord, Id, Item, Place};
use crate::engine::Solver;
use crate::engine::Verdict;
use crate::engine::tables::Tables;
use crate::engine::value::{ONE, Value};
use crate::engine::{Fault, Reason, Texts};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// An item with what the rules make of it, or why they could not be run on it.
pub type Solved = Result<(Item, Verdict), BadRecord>;

impl Item {
    pub fn texts(&self) -> Texts<'_> {
        (&self.story, &self.question, &self.options)
    }
}

/// A limit that the item passes makes it a bad record too.
pub fn solve_with(
    loaded: Loaded,
    place: &Place,
    solve: impl FnOnce(Texts) -> Result<Verdict, Fault>,
) -> Solved {
    let item = loaded?;
    match solve(item.texts()) {
        Ok(verdict) => Ok((item, verdict)),
        Err(fault) => Err(BadRecord {
            id: item.id,
            problem: format!("{place}: {fault}"),
        }),
    }
}

/// Where there is a target model, an item that is too much work for the rules is left to that.
pub fn solve_record(solver: &mut Solver, loaded: Loaded, place: &Place, has_model: bool) -> Solved {
    solve_with(loaded, place, |item| match solver.solve(item) {
        Err(fault) if has_model && fault.is_work_limit() => Ok(Verdict::unrouted(
            Reason::new(fault.to_string()),
            item.2.len(),
        )),
        solved => solved,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Rules,
    Model,
    Unresolved,
    Error,
}

/// What an answer of the rules rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Derived,
    /// A `weigh` has picked it, or something that it follows from.
    Weighed,
}

impl Basis {
    pub fn of(verdict: &Verdict) -> Option<Self> {
        let basis = verdict.margin.map_or(Self::Derived, |_| Self::Weighed);
        verdict.answer().map(|_| basis)
    }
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
    pub basis: Option<Basis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// A result with what it is judged by.
#[derive(Serialize)]
pub struct LabelledLine<'a> {
    #[serde(flatten)]
    line: ResultLine<'a>,
    label: Option<&'a str>,
    /// `None` for an answer that has no label.
    outcome: Option<&'static str>,
    tags: IndexMap<&'a str, &'a str>,
}

impl<'a> LabelledLine<'a> {
    pub fn new(line: ResultLine<'a>, item: Option<&'a Item>, grader: &Grader) -> Self {
        let right = item.and_then(|item| grader.is_right(item, line.answer));
        let tags = item.iter().flat_map(|item| &item.tags);
        Self {
            outcome: match line.status {
                Status::Error => Some("error"),
                Status::Unresolved => Some("unresolved"),
                Status::Rules | Status::Model => {
                    right.map(|right| if right { "right" } else { "wrong" })
                }
            },
            label: item.and_then(|item| item.answer.as_deref()),
            tags: tags
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .collect(),
            line,
        }
    }
}

/// For reports. Nothing is computed in floating point.
pub fn to_float(number: Value) -> f64 {
    number as f64 / ONE as f64
}

impl<'a> ResultLine<'a> {
    pub fn new(solved: &'a Solved, tables: &'a Tables) -> Self {
        match solved {
            Ok((item, verdict)) => Self {
                id: &item.id,
                status: if verdict.reason.is_none() {
                    Status::Rules
                } else {
                    Status::Unresolved
                },
                answer: verdict.answer().map(|choice| choice.text(&item.options)),
                guess: verdict.guess().map(|choice| choice.text(&item.options)),
                route: verdict
                    .route
                    .map(|route| tables.routes[route].name.as_str()),
                reason: verdict.reason.as_ref().map(ToString::to_string),
                margin: verdict.margin.map(to_float),
                basis: Basis::of(verdict),
                usage: None,
            },
            Err(BadRecord { id, problem }) => {
                let (status, reason) = (Status::Error, Some(problem.clone()));
                Self {
                    id,
                    status,
                    answer: None,
                    guess: None,
                    route: None,
                    reason,
                    margin: None,
                    basis: None,
                    usage: None,
                }
            }
        }
    }
}

impl ResultLine<'_> {
    /// With a grader, the line has the label too.
    pub fn into_json(self, solved: &Solved, grader: Option<&Grader>) -> Vec<u8> {
        match grader {
            Some(grader) => json_line(&LabelledLine::new(
                self,
                solved.as_ref().ok().map(|(item, _)| item),
                grader,
            )),
            None => json_line(&self),
        }
    }
}

/// A value as one line of JSON.
pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("results have only text keys");
    line.push(b'\n');
    line
}
