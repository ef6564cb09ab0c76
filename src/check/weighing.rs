//! `weigh` blocks, and the fitted weights that their statements name.

use super::Checker;
use super::conditions::Body;
use super::reasoning::constant;
use super::types::{NUMBER, TEXT};
use crate::engine::tables::{FittedWeight, RelationId, fitted_source};
use crate::engine::value::ONE;
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::*;
use crate::syntax::{Code, Located};

impl<'a> Checker<'a> {
    pub(super) fn weigh(
        &mut self,
        signature: &Signature,
        statements: &'a [Statement<(Weight, Expression)>],
    ) {
        let Some(result) = self.relation_of(signature) else {
            return;
        };
        let RelationKind::Weigh { evidence } = self.out.relations[result].kind else {
            return;
        };
        for (number, statement) in (0..).zip(statements) {
            let ((weight, candidate), at) = (&statement.what, statement.at);
            let (amount, key) = match weight {
                Weight::Stated(amount) => (Some(amount), None),
                Weight::Fitted(fitted) => (fitted.amount.as_ref(), fitted.key.as_ref()),
            };
            let mut body = Body::new(at);
            let mut values = self.keys(&mut body, signature, evidence, 0);
            let operands: Vec<_> = [amount, key, Some(candidate)]
                .into_iter()
                .flatten()
                .collect();
            self.declare_variables(&mut body, &operands, &statement.conditions);
            self.conditions(&mut body, &statement.conditions);
            values.push(self.column(&mut body, candidate, evidence, values.len()));
            let mut optional = |value: Option<&'a Expression>, kind, default| Located {
                node: value.map_or(Term::Constant(default), |value| {
                    self.typed(&mut body, value, kind, None)
                }),
                at: value.map_or(at, |value| value.at),
            };
            let (amount, key) = (optional(amount, NUMBER, ONE), optional(key, TEXT, 0));
            let source = match weight {
                Weight::Stated(_) => number,
                Weight::Fitted(fitted) => fitted_source(self.fitted(result, fitted)),
            };
            values.extend([amount, constant(source, at), key]);
            self.add_rule(body, evidence, values);
        }
    }

    /// The number of a fitted weight. Statements of one `weigh` that give one name share it.
    fn fitted(&mut self, weigh: RelationId, fitted: &Fitted) -> usize {
        let mut weight = FittedWeight {
            weigh,
            name: fitted.name.node.clone(),
            is_positive: fitted.is_positive,
            is_table: fitted.key.is_some(),
            values: Default::default(),
        };
        let is_same = |known: &FittedWeight| known.weigh == weigh && known.name == weight.name;
        let Some(number) = self.out.weights.iter().position(is_same) else {
            self.read_values(&mut weight);
            self.out.weights.push(weight);
            return self.out.weights.len() - 1;
        };
        let known = &self.out.weights[number];
        if (known.is_positive, known.is_table) != (weight.is_positive, weight.is_table) {
            self.report(
                Code::DefinedTwice,
                fitted.name.at,
                format!("the weight `{}` is declared in two ways", weight.name),
                "give it the same sign everywhere, and a key everywhere or nowhere",
            );
        }
        number
    }

    /// They stand in the module of the `weigh`, or in one that it imports. Entries for names that it no longer has are
    /// passed over, since the pack must compile to be fitted again.
    fn read_values(&mut self, weight: &mut FittedWeight) {
        let modules = &self.modules.all;
        let imported = modules[self.module].imports.iter();
        let nearby = imported.map(|import| import.module).chain([self.module]);
        let name = self.out.relations[weight.weigh].name.clone();
        let blocks = nearby.flat_map(|module| &modules[module].items);
        let entries = blocks.flat_map(|item| match &item.kind {
            ItemKind::Weights { weigh, entries } if weigh.node == name => &entries[..],
            _ => &[],
        });
        for entry in entries.filter(|entry| entry.name.node == weight.name) {
            let key = entry.key.as_ref().map_or("", |key| key.as_str());
            let value = self.number(&entry.value, entry.value.at);
            if weight.values.insert(key.into(), value).is_some() {
                self.report(
                    Code::DefinedTwice,
                    entry.name.at,
                    format!("the weight `{}` has two values", weight.name),
                    "remove one",
                );
            }
        }
    }
}
