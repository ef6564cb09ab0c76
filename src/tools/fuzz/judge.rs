//! Decides whether a case shows a fault, and writes the test that would have caught it.

use super::case::{Case, Effect, Version};
use crate::engine::Solver;
use crate::engine::tables::RelationId;
use crate::engine::value::{Span, Value};
use crate::interpreter::Executable;
use crate::ir::RelationKind;
use crate::stream::grading::Grader;
use crate::syntax::Location;
use crate::syntax::lexer::quote;
use crate::tools::author::coverage::Coverage;
use crate::tools::author::explain::{Explainer, Ground, Grounds};

#[derive(Clone)]
pub struct Answer {
    pub text: String,
    pub route: usize,
}

pub enum Ruling {
    Held,
    /// An answer that should have stayed is gone.
    Lost,
    /// With the answer after the change.
    Broken(String),
}

pub struct Judge<'a> {
    program: &'a Executable,
    coverage: &'a Coverage<'a>,
    pub solver: Solver<'a>,
    pub explainer: Explainer<'a>,
    grader: Grader,
}

impl<'a> Judge<'a> {
    pub fn new(program: &'a Executable, coverage: &'a Coverage<'a>) -> Self {
        let grader = Grader::new(&program.tables.lexicon);
        Self {
            program,
            coverage,
            solver: program.solver(),
            explainer: Explainer::new(program),
            grader,
        }
    }

    pub fn answer(&mut self, item: &Version) -> Option<Answer> {
        let verdict = self.coverage.solve(&mut self.solver, item.texts()).ok()?;
        Some(Answer {
            text: verdict.answer()?.text(&item.options).to_owned(),
            route: verdict.route?,
        })
    }

    /// `before` is the answer to the unchanged item.
    pub fn rule(&mut self, case: &Case, before: &Answer) -> Ruling {
        let effect = case.mutation.effect();
        let Some(Answer { text: after, .. }) = self.answer(&case.after()) else {
            return if effect == Effect::Stays {
                Ruling::Lost
            } else {
                Ruling::Held
            };
        };
        let stayed = self.grader.agree(
            &after,
            &case.counterpart(&before.text),
            !case.options.is_empty(),
        );
        let is_broken = match effect {
            Effect::Stays => !stayed,
            Effect::ChangesOrGoes => stayed,
            Effect::ChangesProof => self.surviving_event(case).is_some(),
            Effect::LikeRemoval => {
                let is_same = |removed: Answer| removed.text == after;
                let is_new = |ground: &Ground| case.changed_bytes().contains(&ground.head.start);
                stayed
                    && !self.answer(&case.unchanged_part()).is_some_and(is_same)
                    && self
                        .explainer
                        .grounds(case.after().texts())
                        .found
                        .iter()
                        .any(is_new)
            }
            Effect::ChangesRules => {
                stayed && {
                    let [before, after] = self.grounds(case);
                    before.rules == after.rules
                }
            }
            Effect::Goes => true,
        };
        if is_broken {
            Ruling::Broken(after)
        } else {
            Ruling::Held
        }
    }

    /// The answers before and after, if the case shows a fault.
    pub fn breach(&mut self, case: &Case) -> Option<[String; 2]> {
        let before = self.answer(&case.before())?;
        if let Ruling::Broken(after) = self.rule(case, &before) {
            Some([before.text, after])
        } else {
            None
        }
    }

    fn grounds(&mut self, case: &Case) -> [Grounds; 2] {
        [case.before(), case.after()].map(|version| self.explainer.grounds(version.texts()))
    }

    /// The fact that the new proof takes from the cancelled verb, just as the old one did.
    fn surviving_event(&mut self, case: &Case) -> Option<Ground> {
        let (old, new) = (case.before().story, case.after().story);
        let verb_before = old.bytes().zip(new.bytes()).position(|(a, b)| a != b)?;
        let verb_after = verb_before + new.len() - old.len();
        let [before, after] = self.grounds(case);
        // A mark holds whatever the polarity. It is at fault only if neither a cue nor a rule took the new word in.
        let is_cancelled = after
            .cancelled
            .iter()
            .any(|token| token.contains(&verb_after))
            || self.relations_at(&case.before(), verb_before)
                != self.relations_at(&case.after(), verb_after);
        after
            .found
            .into_iter()
            .filter(|new| new.head.contains(&verb_after) && (new.extracted || !is_cancelled))
            .find(|new| {
                before
                    .found
                    .iter()
                    .any(|old| old.head.contains(&verb_before) && old.fact == new.fact)
            })
    }

    /// The relations that have a fact over a byte of the story.
    fn relations_at(&mut self, item: &Version, byte: usize) -> Vec<RelationId> {
        self.answer(item);
        let (solver, relations) = (&self.solver, &self.program.relations);
        let covers = |row: &[Value]| {
            let bytes = solver.document().bytes(Span::unpack(row[0]));
            bytes.contains(&byte)
        };
        solver
            .route()
            .relations()
            .filter(|&id| relations[id].located && relations[id].kind == RelationKind::Derived)
            .filter(|&id| solver.facts(id).rows().any(covers))
            .collect()
    }

    /// The rule that most likely causes a fault. Findings are grouped by it.
    pub fn blame(&mut self, case: &Case) -> Option<Location> {
        if case.mutation.effect() == Effect::ChangesProof {
            return self.surviving_event(case).map(|event| event.rule);
        }
        let [before, after] = self.grounds(case).map(|grounds| grounds.rules);
        let differing = before
            .difference(&after)
            .chain(after.difference(&before))
            .next();
        differing
            .filter(|_| case.mutation.effect() == Effect::Stays)
            .or(after.first())
            .copied()
    }

    /// A `test` block that fails until the fault is mended.
    pub fn test(&mut self, case: &Case, [before, after]: &[String; 2]) -> String {
        let Version {
            story,
            question,
            options,
        } = case.after();
        let others: Vec<_> = options.iter().filter(|option| *option != after).collect();
        let expectation = match (case.mutation, case.mutation.effect()) {
            (_, Effect::Stays) => quote(&case.counterpart(before)),
            (super::Mutation::SwapOpposite, _) if others.len() == 1 => quote(others[0]),
            (_, Effect::ChangesProof) => self.denial(case).unwrap_or("abstain".to_owned()),
            _ => "abstain".to_owned(),
        };
        let mut steps = vec![
            format!("story {}", quote(story.trim())),
            format!("question {}", quote(&question)),
        ];
        if !options.is_empty() {
            steps.push(format!(
                "options {}",
                options
                    .iter()
                    .map(|option| quote(option))
                    .collect::<Vec<_>>()
                    .join(", ")
            ));
        }
        format!(
            "test {} {{\n  {};\n  expect {expectation};\n}}\n",
            quote(&case.change),
            steps.join(";\n  ")
        )
    }

    fn denial(&mut self, case: &Case) -> Option<String> {
        let relation = &self.program.relations[self.surviving_event(case)?.relation];
        let columns = vec!["_"; relation.columns.len().checked_sub(1)?].join(", ");
        let cancelled = quote(&case.replaced.first()?[1]);
        Some(format!(
            "fact not {{ {}({columns}) @ event, sentence_of(event) ~ {cancelled} }}",
            relation.name
        ))
    }
}
