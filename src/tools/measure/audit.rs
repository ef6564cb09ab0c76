//! Finds labels that cannot be right. It changes no score.

use crate::corpus::{BadRecord, Id, Item, NO_OPTION, Place};
use crate::engine::Solver;
use crate::engine::Verdict;
use crate::engine::tables::RelationId;
use crate::engine::text::shape;
use crate::engine::value::Span;
use crate::interpreter::Executable;
use crate::model::client::digest;
use crate::stream::grading::Grader;
use crate::stream::{CorpusArguments, StreamError, map_in_order, solve_with};
use crate::tools::author::explain::{Explainer, Node};
use crate::tools::report::{counted, excerpt, one_line};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::fmt;

/// The text report shows no more than these of each kind.
const MOST_SHOWN: usize = 20;

#[derive(Serialize)]
pub struct Labelled {
    pub id: Id,
    pub place: String,
    pub label: String,
}

/// Items that ask the same, and whose labels differ.
#[derive(Serialize)]
pub struct Contradiction {
    pub question: String,
    pub items: Vec<Labelled>,
}

/// A label that the rules prove wrong.
#[derive(Serialize)]
pub struct Disputed {
    #[serde(flatten)]
    pub item: Labelled,
    pub answer: String,
    pub proof: Vec<Node>,
}

#[derive(Serialize)]
pub struct Fault {
    pub id: Id,
    pub reason: String,
}

#[derive(Default, Serialize)]
pub struct Audit {
    pub items: usize,
    pub contradictions: Vec<Contradiction>,
    /// Labels that are no option.
    pub invalid_labels: Vec<Fault>,
    pub disputed: Vec<Disputed>,
    /// Records that are bad in other ways.
    pub errors: Vec<Fault>,
}

/// A digest of what an item asks: its question, its set of options, and its story without what the rules ignore.
fn identity(
    item: &Item,
    verdict: &Verdict,
    solver: &Solver,
    ignoring: &FxHashSet<RelationId>,
) -> String {
    let document = solver.document();
    let mut dropped: Vec<_> = document
        .tokens
        .iter()
        .map(|token| !token.is(shape::WORD))
        .collect();
    for output in solver
        .route()
        .extractions()
        .filter(|output| verdict.route.is_some() && ignoring.contains(output))
    {
        let matches = (0..solver.facts(output).len()).map(|row| solver.match_of(output, row));
        matches
            .filter(|found| found.read)
            .for_each(|found| dropped[found.span.range()].fill(true));
    }
    // An ignored word such as "not" can still matter. Where it does, the answers differ. Without an answer to show
    // that, only whole sentences and numbers are dropped.
    let answer = verdict.answer().map(|choice| choice.text(&item.options));
    let is_dropped = |at: u32, sentence: Span| match (answer, document.tokens[at as usize]) {
        (None, token) if token.is(shape::WORD) && !token.is(shape::NUMBER) => {
            dropped[sentence.range()].iter().all(|&dropped| dropped)
        }
        _ => dropped[at as usize],
    };
    let kept = (0..document.story.end).filter(|&at| !is_dropped(at, document.sentence_at(at)));
    let story: Vec<_> = kept
        .map(|at| solver.letters(document.tokens[at as usize].word))
        .collect();
    let mut options: Vec<_> = item.options.iter().collect();
    options.sort();
    digest(serde_json::json!([story, one_line(&item.question), options, answer]).to_string())
}

pub fn audit(program: &Executable, corpus: &CorpusArguments) -> Result<Audit, StreamError> {
    let (grader, ignoring) = (&Grader::new(&program.tables.lexicon), &program.ignoring());
    let new_worker = || {
        let (mut solver, mut explainer) = (program.solver(), Explainer::new(program));
        move |loaded, place: &Place| {
            let (item, verdict) =
                solve_with(loaded, place, |item| solver.solve_watched(item, program))?;
            let Some(label) = &item.answer else {
                return Ok(None);
            };
            let labelled = || Labelled {
                id: item.id.clone(),
                place: place.to_string(),
                label: label.clone(),
            };
            let answer = verdict.answer().map(|choice| choice.text(&item.options));
            let disputed = answer
                .filter(|_| grader.is_right(&item, answer) == Some(false))
                .map(|answer| {
                    let proof = explainer
                        .explain((&item.story, &item.question, &item.options))
                        .map(|found| found.proof);
                    Disputed {
                        item: labelled(),
                        answer: answer.to_owned(),
                        proof: proof.unwrap_or_default(),
                    }
                });
            let asked = Contradiction {
                question: item.question.clone(),
                items: vec![labelled()],
            };
            Ok(Some((
                identity(&item, &verdict, &solver, ignoring),
                !item.options.is_empty(),
                asked,
                disputed,
            )))
        }
    };
    let (mut audit, mut questions) = (Audit::default(), IndexMap::<_, Contradiction>::new());
    map_in_order(corpus, new_worker, |results| {
        audit.items += results.len();
        for result in results {
            match result {
                Ok(None) => {}
                Ok(Some((identity, has_options, mut asked, disputed))) => {
                    audit.disputed.extend(disputed);
                    let mut items = std::mem::take(&mut asked.items);
                    questions
                        .entry((identity, has_options))
                        .or_insert(asked)
                        .items
                        .append(&mut items);
                }
                Err(BadRecord {
                    id,
                    problem: reason,
                }) if reason.contains(NO_OPTION) => audit.invalid_labels.push(Fault { id, reason }),
                Err(BadRecord {
                    id,
                    problem: reason,
                }) => audit.errors.push(Fault { id, reason }),
            }
        }
        Ok(())
    })?;
    questions.retain(|&(_, has_options), asked| {
        asked
            .items
            .iter()
            .any(|item| !grader.agree(&item.label, &asked.items[0].label, has_options))
    });
    Ok(Audit {
        contradictions: questions.into_values().collect(),
        ..audit
    })
}

impl Audit {
    pub fn found_anything(&self) -> bool {
        self.contradictions.len()
            + self.invalid_labels.len()
            + self.disputed.len()
            + self.errors.len()
            > 0
    }
}

impl fmt::Display for Labelled {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} ({}) is labelled \"{}\"",
            one_line(&self.id.to_string()),
            self.place,
            excerpt(&self.label)
        )
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Contradiction { question, items } in self.contradictions.iter().take(MOST_SHOWN) {
            writeln!(
                out,
                "one question has different labels: {}",
                excerpt(question)
            )?;
            items
                .iter()
                .try_for_each(|item| writeln!(out, "  {item}"))?;
        }
        for Disputed {
            item,
            answer,
            proof,
        } in self.disputed.iter().take(MOST_SHOWN)
        {
            writeln!(out, "{item}, but the rules prove \"{}\"", excerpt(answer))?;
            proof.iter().try_for_each(|node| node.fmt(out))?;
        }
        for faults in [&self.invalid_labels, &self.errors] {
            faults
                .iter()
                .take(MOST_SHOWN)
                .try_for_each(|fault| writeln!(out, "{}", one_line(&fault.reason)))?;
        }
        let counts = [
            (self.contradictions.len(), "contradictory question"),
            (self.invalid_labels.len(), "invalid label"),
            (self.disputed.len(), "disputed label"),
            (self.errors.len(), "other bad record"),
        ];
        writeln!(
            out,
            "{}: {}",
            counted(self.items, "item"),
            counts.map(|(count, noun)| counted(count, noun)).join(", ")
        )?;
        if counts.iter().any(|&(count, _)| count > MOST_SHOWN) {
            writeln!(
                out,
                "The first {MOST_SHOWN} of each kind are shown; --json lists all."
            )?;
        }
        Ok(())
    }
}
