//! Turns a test against a written list, `x in ["a", "b"]`, into comparisons, so that no list is built for each row.

use crate::engine::Function;
use crate::ir::{Comparison, Slot, Step, Steps, Term};
use crate::syntax::Located;

/// `results` are the values that leave the steps.
pub fn spell_out(steps: &mut Steps, results: &[Term]) {
    for nth in (0..steps.len()).rev() {
        if let Some((test, comparisons)) = comparisons_for(&steps[nth..], results) {
            steps[nth + test].node = Step::Any(comparisons);
            steps.remove(nth);
        } else if let Step::Aggregate { steps, values, .. } = &mut steps[nth].node {
            spell_out(steps, values);
        } else {
            for inner in steps[nth].node.inner_mut() {
                spell_out(inner, &[]);
            }
        }
    }
}

/// If the first step builds a list that only one test uses: the place of that test, and the branches to put there.
fn comparisons_for(steps: &[Located<Step>], results: &[Term]) -> Option<(usize, Vec<Steps>)> {
    let Step::Call {
        function: Function::List,
        ref arguments,
        result: Slot::Bind(list),
    } = steps[0].node
    else {
        return None;
    };
    let mut uses = steps
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(_, step)| step.variables().contains(&list));
    let (Some((place, test)), None) = (uses.next(), uses.next()) else {
        return None;
    };
    let list = Term::Variable(list);
    let Step::Each {
        list: tested,
        item: Slot::Check(item),
    } = test.node
    else {
        return None;
    };
    let branch = |&member| {
        vec![Located {
            node: Step::Compare(item, Comparison::Equal, member),
            at: test.at,
        }]
    };
    (tested == list && !arguments.is_empty() && !results.contains(&list))
        .then(|| (place, arguments.iter().map(branch).collect()))
}
