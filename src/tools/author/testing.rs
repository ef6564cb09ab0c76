//! Runs the `test` blocks of rule files.

use super::explain::Explainer;
use crate::engine::Fault;
use crate::interpreter::Executable;
use crate::ir::{Expectation, Test};
use crate::stream::grading::Grader;
use crate::tools::report::counted;
use serde::Serialize;
use std::fmt;

#[derive(Serialize)]
pub struct TestReport {
    pub passed: usize,
    pub failed: usize,
    pub failures: Vec<Failure>,
}

#[derive(Serialize)]
pub struct Failure {
    pub test: String,
    pub place: String,
    pub problem: String,
}

/// Runs the tests whose names contain `filter`.
pub fn run(program: &Executable, filter: &str) -> TestReport {
    let (mut explainer, grader) = (
        Explainer::new(program),
        Grader::new(&program.tables.lexicon),
    );
    let mut report = TestReport {
        passed: 0,
        failed: 0,
        failures: Vec::new(),
    };
    for test in program
        .tests
        .iter()
        .filter(|test| test.name.contains(filter))
    {
        let before = report.failures.len();
        for expectation in &test.expectations {
            let problem = unmet(test, expectation, &mut explainer, &grader)
                .unwrap_or_else(|fault| Some(fault.to_string()));
            let failure = |problem| Failure {
                test: test.name.node.clone(),
                place: program.sources.place(expectation.at),
                problem,
            };
            report.failures.extend(problem.map(failure));
        }
        *if report.failures.len() == before {
            &mut report.passed
        } else {
            &mut report.failed
        } += 1;
    }
    report
}

fn unmet(
    test: &Test,
    expectation: &Expectation,
    explainer: &mut Explainer,
    grader: &Grader,
) -> Result<Option<String>, Fault> {
    let item = (
        test.story.as_str(),
        test.question.as_str(),
        test.options.as_slice(),
    );
    let (wanted, explanation) = match expectation {
        Expectation::Fact(relation) => {
            let missing = explainer.missing_fact(item, test.probe, *relation)?;
            return Ok(missing.map(|reasons| format!("the fact does not hold\n{reasons}")));
        }
        Expectation::Answer(wanted) => {
            let explanation = explainer.explain(item)?;
            if explanation
                .answer
                .as_ref()
                .is_some_and(|answer| grader.agree(answer, wanted, !test.options.is_empty()))
            {
                return Ok(None);
            }
            (format!("\"{wanted}\""), explanation)
        }
        Expectation::Abstention(wanted) => {
            let explanation = explainer.explain(item)?;
            if explanation
                .reason
                .as_ref()
                .is_some_and(|reason| reason.contains(wanted))
            {
                return Ok(None);
            }
            (
                format!(
                    "to abstain{}",
                    if wanted.is_empty() {
                        String::new()
                    } else {
                        format!(" with \"{wanted}\"")
                    }
                ),
                explanation,
            )
        }
    };
    Ok(Some(format!("expected {wanted}\n{explanation}")))
}

impl fmt::Display for TestReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Failure {
            test,
            place,
            problem,
        } in &self.failures
        {
            writeln!(out, "FAILED \"{test}\" at {place}: {problem}")?;
        }
        writeln!(
            out,
            "{} passed, {} failed",
            counted(self.passed, "test"),
            self.failed
        )
    }
}
