//! Relations against a naive evaluator, which applies every rule of a stratum until nothing changes.

use crate::random_rules::{Atom, Case, Condition, GIVEN, Question, RELATIONS, STRATUM, Term};
use crate::support::{seeded, solve};
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

type Database = Vec<BTreeSet<[i64; 2]>>;
type Bindings = BTreeMap<usize, i64>;

fn value(term: Term, bindings: &Bindings) -> i64 {
    match term {
        Term::Variable(variable) => bindings[&variable],
        Term::Constant(value) => value,
        Term::Any => unreachable!("`_` stands only in atoms"),
    }
}

fn matches(Atom(relation, terms): Atom, bindings: &Bindings, database: &Database) -> Vec<Bindings> {
    let unify = |row: &[i64; 2]| {
        let mut bindings = bindings.clone();
        let fits = terms.iter().zip(row).all(|(term, &cell)| match *term {
            Term::Variable(variable) => *bindings.entry(variable).or_insert(cell) == cell,
            Term::Constant(value) => value == cell,
            Term::Any => true,
        });
        fits.then_some(bindings)
    };
    database[relation].iter().filter_map(unify).collect()
}

fn extend(condition: &Condition, bindings: &Bindings, database: &Database) -> Vec<Bindings> {
    let holds = |atom| !matches(atom, bindings, database).is_empty();
    let keep_if = |passes: bool| Vec::from_iter(passes.then(|| bindings.clone()));
    match *condition {
        Condition::Holds(atom) => matches(atom, bindings, database),
        Condition::Not(atom) => keep_if(!holds(atom)),
        Condition::Either(one, other) => keep_if(holds(one) || holds(other)),
        Condition::Compare(left, comparison, right) => {
            let order = value(left, bindings).cmp(&value(right, bindings));
            keep_if(match comparison {
                "==" => order.is_eq(),
                "!=" => order.is_ne(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                _ => order.is_ge(),
            })
        }
        Condition::Fold {
            result,
            function,
            relation,
            bound,
        } => {
            let values = database[relation]
                .iter()
                .filter(|row| row[1] <= value(bound, bindings))
                .map(|row| row[0]);
            let folded = match function {
                "count" => Some(values.count() as i64),
                "sum" => Some(values.sum()),
                "min" => values.min(),
                _ => values.max(),
            };
            Vec::from_iter(folded.map(|folded| {
                bindings
                    .clone()
                    .into_iter()
                    .chain([(result, folded)])
                    .collect()
            }))
        }
    }
}

fn evaluate(case: &Case, facts: &[(usize, [i64; 2])]) -> Database {
    let mut database = vec![BTreeSet::new(); RELATIONS];
    facts
        .iter()
        .for_each(|&(relation, row)| _ = database[relation].insert(row));
    for stratum in (GIVEN..RELATIONS).step_by(STRATUM) {
        let mut before = Database::new();
        while before != database {
            before = database.clone();
            for rule in case
                .rules
                .iter()
                .filter(|rule| (stratum..stratum + STRATUM).contains(&rule.head.0))
            {
                let found =
                    rule.conditions
                        .iter()
                        .fold(vec![Bindings::new()], |found, condition| {
                            found
                                .iter()
                                .flat_map(|bindings| extend(condition, bindings, &before))
                                .collect()
                        });
                let Atom(relation, terms) = rule.head;
                database[relation].extend(
                    found
                        .iter()
                        .map(|bindings| terms.map(|term| value(term, bindings))),
                );
            }
        }
    }
    database
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn relations_agree_with_naive_evaluation(seed in any::<u64>().no_shrink()) {
        let case = Case::new(seed);
        let (rules, items) = case.texts();
        let databases: Vec<_> = case.stories.iter().map(|facts| evaluate(&case, facts)).collect();
        let results = solve(&rules, &items).exits(0).lines();
        prop_assert_eq!(results.len(), items.len());
        for (((story, relation, question), result), item) in case.questions().zip(results).zip(items) {
            let rows = &databases[story][relation];
            let expected = match question {
                Question::Has(row) => if rows.contains(&row) { "yes" } else { "no" }.to_owned(),
                Question::Digest => rows.iter().map(|[a, b]| 1 + 101 * a + 7 * b + a * b).sum::<i64>().to_string(),
            };
            prop_assert_eq!(result["answer"].as_str(), Some(expected.as_str()), "{}\n{}\n{}", result, item, rules);
        }
    }
}
