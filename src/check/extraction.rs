//! The blocks that match patterns: `mark`, `extract` and `polarity`. Each pattern fills a relation of its own, from
//! which ordinary rules derive the facts.

use super::Checker;
use super::conditions::{Body, HERE, operands};
use super::names::Definition;
use super::patterns::occurrences;
use super::program::{Block, BlockKind, Goal, PatternRule};
use super::types::{NUMBER, SPAN, TEXT};
use crate::engine::tables::{Parts, builtin};
use crate::engine::value::Polarity;
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::{self, Cue, MatchRule, Name};
use crate::syntax::{Code, Located, Location};

impl<'a> Checker<'a> {
    fn parts(&mut self, names: &[Name]) -> Parts {
        let mut parts = Parts::default();
        for name in names {
            match name.as_str() {
                "story" => parts.story = true,
                "question" => parts.question = true,
                "options" => parts.options = true,
                other => {
                    let help = "an item has the parts `story`, `question` and `options`";
                    self.report(
                        Code::UnknownName,
                        name.at,
                        format!("`{other}` is no part of an item"),
                        help,
                    );
                }
            }
        }
        parts
    }

    pub(super) fn match_block(
        &mut self,
        reads: bool,
        parts: &[Name],
        rules: &'a [Located<MatchRule>],
    ) {
        let (kind, parts) = (
            if reads {
                BlockKind::Extract
            } else {
                BlockKind::Mark
            },
            self.parts(parts),
        );
        let rules = rules
            .iter()
            .map(|rule| self.match_rule(rule, reads))
            .collect();
        self.out.blocks.push(Block {
            module: self.module,
            kind,
            parts,
            rules,
        });
    }

    fn match_rule(&mut self, rule: &'a Located<MatchRule>, reads: bool) -> PatternRule {
        let (pattern, expansion) = self.capturing_pattern(&rule.pattern);
        let mut body = Body::new(rule.at);
        let here = body.add_variable(HERE, SPAN, rule.pattern.at);
        let named = |name: &Name| {
            Polarity::ALL
                .iter()
                .find(|(_, text)| *text == name.node)
                .map(|&(polarity, _)| polarity)
        };
        let wanted = rule
            .polarity
            .as_ref()
            .map_or(Some(Polarity::Positive), named);
        let bound = rule
            .polarity
            .as_ref()
            .filter(|name| wanted.is_none() && name.node != "_");
        if let (Some(name), false) = (&rule.polarity, reads) {
            self.report(
                Code::BadPattern,
                name.at,
                "marks have no polarity",
                "move the rule to an `extract` block",
            );
        }
        let polarity = body.add_variable(bound.map_or("", |name| name), TEXT, rule.at);
        let number = body.add_variable("", NUMBER, rule.at);
        let (mut terms, mut columns, mut captures) = (
            vec![here, polarity, number],
            vec![SPAN, TEXT, NUMBER],
            Vec::new(),
        );
        for (capture, (name, kind)) in (0..).zip(&expansion.captures) {
            let is_list = occurrences(&pattern, capture) != (1, 1);
            let kind = if is_list {
                self.types.list(*kind)
            } else {
                *kind
            };
            let variable = body.add_variable(name, kind, name.at);
            let repeat = expansion.repeats.iter().find(|repeat| repeat.0 == capture);
            let is_twice = occurrences(&pattern, capture).1 > 1;
            body.captured_twice.extend(
                repeat
                    .filter(|_| is_twice)
                    .map(|repeat| (variable, repeat.1)),
            );
            terms.push(variable);
            columns.push(kind);
            captures.push(is_list);
        }
        for name in expansion.captures.iter().map(|(name, _)| name).chain(bound) {
            self.variable(&mut body, name);
        }
        let output = self.add_relation("match", RelationKind::Matches, columns, rule.at);
        body.push(Goal::Scan(output, terms), rule.pattern.at);
        body.event = Some(here);
        self.declare_variables(
            &mut body,
            &rule.heads.iter().flat_map(operands).collect::<Vec<_>>(),
            &rule.conditions,
        );
        self.conditions(&mut body, &rule.conditions);

        // A match whose conditions fail, or whose values do not exist, has not been understood.
        let mut values = rule.heads.iter().flat_map(operands);
        let may_fail = |value: &ast::Expression| !matches!(&value.node, ast::ExpressionKind::Call(call) if call.variable().is_some());
        let awaits_fact = reads && (!rule.conditions.is_empty() || values.any(may_fail));
        body.confirms = awaits_fact;
        let confirmation = awaits_fact.then_some(Located {
            node: number,
            at: rule.at,
        });
        for head in &rule.heads {
            let mut body = body.clone();
            match (self.head(&mut body, head, Some(here)), confirmation.clone()) {
                // Its other rules may depend on `unread`, which must therefore not wait for it.
                (Some((relation, values)), Some(confirmation))
                    if self.out.relations[relation].open =>
                {
                    self.confirm("read", body.clone(), confirmation);
                    body.confirms = false;
                    self.add_rule(body, relation, values);
                }
                (Some((relation, values)), confirmation) => {
                    self.add_rule(
                        body,
                        relation,
                        values.into_iter().chain(confirmation).collect(),
                    );
                }
                (None, _) => {}
            }
        }
        if let Some(confirmation) = confirmation.filter(|_| rule.heads.is_empty()) {
            self.confirm("ignore", body, confirmation);
        }
        // What is ignored outright is ignored whatever its polarity.
        let wanted = wanted.filter(|_| awaits_fact || !rule.heads.is_empty());
        let sources = &self.modules.sources;
        let meant = rule
            .heads
            .iter()
            .map(|head| head.at)
            .chain(rule.conditions.iter().map(|condition| condition.at));
        let meant = meant.chain(
            rule.polarity
                .iter()
                .chain(expansion.captures.iter().map(|(name, _)| name))
                .map(|name| name.at),
        );
        let meaning = meant
            .map(|at| sources.text(at).split_whitespace().collect::<String>() + ";")
            .collect();
        let (pattern, priority) = (
            Located {
                node: pattern,
                at: rule.pattern.at,
            },
            self.priority(rule.priority.as_ref()),
        );
        PatternRule {
            pattern,
            output,
            captures,
            priority,
            meaning,
            wanted,
            awaits_fact,
            cue: None,
        }
    }

    /// Adds a rule that derives nothing, and counts a match as read if its body holds.
    fn confirm(&mut self, name: &str, body: Body, confirmation: Located<Term>) {
        let statement =
            self.add_relation(name, RelationKind::Statement, Vec::new(), confirmation.at);
        self.add_rule(body, statement, vec![confirmation]);
    }

    pub(super) fn polarity_block(&mut self, parts: &[Name], statements: &'a [Located<Cue>]) {
        let (parts, mut rules) = (self.parts(parts), Vec::new());
        for statement in statements {
            let (pattern, cue) = match &statement.node {
                Cue::Opposites(first, second) => {
                    self.opposites(first, second, statement.at);
                    continue;
                }
                Cue::Keep(pattern) => (pattern, None),
                Cue::Scope {
                    negates,
                    pattern,
                    throughout,
                    scope,
                } => {
                    let effect = if *negates {
                        Polarity::Negative
                    } else {
                        Polarity::Suspended
                    };
                    match self.find(self.module, scope) {
                        Some(Definition::Relation(spans)) if self.is_element(spans) => {
                            (pattern, Some((effect, *throughout, spans)))
                        }
                        found => {
                            self.report_misuse(self.module, scope, found, "a relation with spans");
                            continue;
                        }
                    }
                }
            };
            rules.push(PatternRule {
                pattern: Located {
                    node: self.plain_pattern(pattern),
                    at: pattern.at,
                },
                output: self.add_relation(
                    "cue",
                    RelationKind::Matches,
                    vec![SPAN, TEXT, NUMBER],
                    statement.at,
                ),
                captures: Vec::new(),
                priority: 0,
                meaning: format!("{cue:?}"),
                wanted: None,
                awaits_fact: false,
                cue,
            });
        }
        self.out.blocks.push(Block {
            module: self.module,
            kind: BlockKind::Cues,
            parts,
            rules,
        });
    }

    fn opposites(&mut self, first: &'a ast::Pattern, second: &'a ast::Pattern, at: Location) {
        let [first, second] = [first, second].map(|side| {
            let words = self.words(side);
            self.out.entries(&words).cloned().collect::<Vec<_>>()
        });
        // Each pair becomes two rules.
        if !self.charge(
            100 * first.len() * second.len() + first.len() + second.len(),
            at,
        ) {
            return;
        }
        for (a, b) in first
            .iter()
            .flat_map(|a| second.iter().map(move |b| (a, b)))
        {
            self.out.mutations.opposites.push((a.clone(), b.clone()));
            let [a, b] = [a, b].map(|word| Located {
                node: Term::Constant(self.text_constant(word)),
                at,
            });
            self.add_rule(Body::new(at), builtin::OPPOSITE, vec![a.clone(), b.clone()]);
            self.add_rule(Body::new(at), builtin::OPPOSITE, vec![b, a]);
        }
    }
}
