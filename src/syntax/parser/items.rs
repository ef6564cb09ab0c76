//! The grammar of a file's items and their blocks.

use super::conditions::{Logic, logic};
use super::patterns::pattern;
use super::primitives::*;
use crate::syntax::Located;
use crate::syntax::ast::*;
use chumsky::prelude::*;

struct Grammar<'s> {
    pattern: Rule<'s, Pattern>,
    logic: Logic<'s>,
}

pub fn file<'s>() -> Rule<'s, Vec<Item>> {
    let pattern = pattern();
    let grammar = Grammar {
        logic: logic(pattern.clone()),
        pattern,
    };
    let rule = ended(grammar.logic.call.clone().then(grammar.logic.guard()));
    // A rule comes last, so that a relation may have a keyword for its name.
    let kind = choice((
        grammar.modules(),
        grammar.vocabulary(),
        grammar.declarations(),
        grammar.matches(),
        grammar.polarity(),
        grammar.state(),
        grammar.belief(),
        grammar.order_and_weigh(),
        grammar.decide(),
        grammar.prompts(),
        grammar.test(),
        rule.map(|(head, conditions)| ItemKind::Rule { head, conditions }),
    ));
    let item = located(flag("pub").then(kind).labelled("a rule or a declaration"));
    statements(
        item.map(
            |Located {
                 node: (public, kind),
                 at,
             }| Item { public, kind, at },
        )
        .boxed(),
        true,
    )
}

fn ended<'s, T: 's>(statement: impl Parser<'s, Lexemes<'s>, T, Extra> + 's) -> Rule<'s, T> {
    statement.then_ignore(word(";")).boxed()
}

fn after<'s, T: 's>(
    keyword: &'static str,
    rest: impl Parser<'s, Lexemes<'s>, T, Extra> + 's,
) -> Rule<'s, T> {
    word(keyword).ignore_then(rest).boxed()
}

fn parameters<'s>() -> Rule<'s, Vec<Name>> {
    after("(", up_to(name(), ")"))
        .or_not()
        .map(Option::unwrap_or_default)
        .boxed()
}

fn signature<'s>() -> Rule<'s, Signature> {
    name()
        .then(parameters())
        .map(|(name, keys)| Signature { name, keys })
        .boxed()
}

impl<'s> Grammar<'s> {
    fn pattern(&self) -> Rule<'s, Pattern> {
        self.pattern.clone()
    }

    fn value(&self) -> Rule<'s, Expression> {
        self.logic.expression.clone()
    }

    fn conditions(&self) -> Rule<'s, Vec<Condition>> {
        self.logic.conditions.clone()
    }

    /// A block of statements that each end in optional conditions.
    fn guarded<T: 's>(
        &self,
        what: impl Parser<'s, Lexemes<'s>, T, Extra> + 's,
    ) -> Rule<'s, Vec<Statement<T>>> {
        let statement = located(ended(what.then(self.logic.guard())));
        block(
            statement
                .map(
                    |Located {
                         node: (what, conditions),
                         at,
                     }| Statement {
                        what,
                        conditions,
                        at,
                    },
                )
                .boxed(),
        )
    }

    fn setting(&self) -> Rule<'s, Setting> {
        let value = number()
            .map(SettingValue::Number)
            .or(self.pattern().map(SettingValue::Words));
        let setting = name().then(value).then(after("=", self.pattern()).or_not());
        ended(setting.map(|((name, value), other)| Setting { name, value, other }))
    }

    fn modules(&self) -> Rule<'s, ItemKind> {
        let import = after(
            "use",
            several(name(), ".").then(after("as", name()).or_not()),
        );
        let conditions = after("when", self.conditions())
            .or_not()
            .map(Option::unwrap_or_default);
        let route = after(
            "route",
            name()
                .then(after("priority", number()).or_not())
                .then(conditions),
        );
        ended(choice((
            import.map(|(path, alias)| ItemKind::Use { path, alias }),
            route.map(|((name, priority), conditions)| ItemKind::Route {
                name,
                priority,
                conditions,
            }),
        )))
    }

    fn vocabulary(&self) -> Rule<'s, ItemKind> {
        let body = || after("=", self.pattern());
        let words = flag("open")
            .then(after("words", name()))
            .then(after("as", path()).or_not())
            .then(body().or_not());
        let pattern = flag("open")
            .then(after("pattern", name()))
            .then(parameters())
            .then(body());
        let extension = after("extend", either("words", "pattern"))
            .then(path())
            .then(body());
        let from = string()
            .map(|from| (false, from))
            .or(regex().map(|from| (true, from)));
        let rewrite = from.then(after("->", several(string(), "|")));
        let rewrites = block(ended(rewrite.map(|((is_regex, from), to)| Rewrite {
            is_regex,
            from,
            to,
        })));
        let inflection = choice((
            ended(after("=", several(path(), "|"))).map(Inflection::Union),
            (after("at", word("end")).or_not().then(rewrites)).map(|(at_end, rewrites)| {
                Inflection::Rewrites {
                    at_end: at_end.is_some(),
                    rewrites,
                }
            }),
        ));
        choice((
            ended(words).map(|(((open, name), inflection), body)| ItemKind::Words {
                open,
                name,
                inflection,
                body,
            }),
            ended(pattern).map(|(((open, name), parameters), body)| ItemKind::Pattern {
                open,
                name,
                parameters,
                body,
            }),
            ended(extension).map(|((words, target), body)| ItemKind::Extend {
                words,
                target,
                body,
            }),
            after("inflection", name().then(inflection))
                .map(|(name, body)| ItemKind::Inflection { name, body }),
            after("tokens", block(self.setting())).map(ItemKind::Tokens),
        ))
        .boxed()
    }

    fn declarations(&self) -> Rule<'s, ItemKind> {
        let open = after("open", signature()).then(after("@", name()).or_not());
        let condition = after("condition", signature()).then(after("if", self.conditions()));
        ended(choice((
            open.map(|(signature, span)| ItemKind::OpenRelation {
                signature,
                located: span.is_some(),
            }),
            condition.map(|(signature, conditions)| ItemKind::NamedCondition {
                signature,
                conditions,
            }),
        )))
    }

    fn maybe(&self) -> Rule<'s, Option<Maybe>> {
        after("maybe", after("@", self.value()).or_not())
            .map(|cause| Maybe { cause })
            .or_not()
            .boxed()
    }

    fn matches(&self) -> Rule<'s, ItemKind> {
        let ignore = word("ignore").then(word("<-").rewind()).map(|_| Vec::new());
        let rule = (flag("pub").then(ignore.or(several(self.logic.call.clone(), ","))))
            .then(after("<-", self.pattern()))
            .then(
                after("polarity", name())
                    .or_not()
                    .then(after("priority", number()).or_not()),
            )
            .then(self.logic.guard())
            .map(
                |((((public, heads), pattern), (polarity, priority)), conditions)| MatchRule {
                    public,
                    heads,
                    pattern,
                    polarity,
                    priority,
                    conditions,
                },
            );
        (either("extract", "mark")
            .then(several(name(), ","))
            .then(block(located(ended(rule)))))
        .map(|((reads, parts), rules)| ItemKind::Matches {
            reads,
            parts,
            rules,
        })
        .boxed()
    }

    fn polarity(&self) -> Rule<'s, ItemKind> {
        let scope = either("negate", "suspend")
            .then(self.pattern())
            .then(either("throughout", "within"))
            .then(path());
        let cue = choice((
            scope.map(|(((negates, pattern), throughout), scope)| Cue::Scope {
                negates,
                pattern,
                throughout,
                scope,
            }),
            after("keep", self.pattern()).map(Cue::Keep),
            after("opposites", self.pattern().then(after("/", self.pattern())))
                .map(|(a, b)| Cue::Opposites(a, b)),
        ));
        (after("polarity", several(name(), ",")).then(block(located(ended(cue)))))
            .map(|(parts, statements)| ItemKind::Polarity { parts, statements })
            .boxed()
    }

    fn state(&self) -> Rule<'s, ItemKind> {
        let change = after("set", self.value())
            .map(Some)
            .or(word("clear").map(|()| None));
        let handler = (self
            .maybe()
            .then(after("on", self.conditions()))
            .then(change))
        .map(|((maybe, conditions), value)| Handler {
            maybe,
            conditions,
            value,
        });
        let clock = after("in", either("event", "text")).then_ignore(word("order"));
        (after("state", signature())
            .then(clock)
            .then(block(located(ended(handler)))))
        .map(|((signature, by_event), handlers)| ItemKind::State {
            signature,
            by_event,
            handlers,
        })
        .boxed()
    }

    fn belief(&self) -> Rule<'s, ItemKind> {
        let by = || after("by", self.value());
        let audience = choice((
            after("seen", by()).map(Audience::Seen),
            after("secretly", after("seen", by())).map(Audience::SecretlySeen),
            after("missed", by()).map(Audience::Missed),
            (after(
                "reaches",
                self.value().then(after("then", self.value()).or_not()),
            ))
            .map(|(prefix, among)| Audience::Reaches(prefix, among)),
        ));
        let update = (self
            .maybe()
            .then(after("on", self.conditions()))
            .then(after("is", self.value())))
        .then(
            self.guarded(self.maybe().then(audience))
                .or(word(";").map(|()| Vec::new())),
        )
        .map(|(((maybe, conditions), value), audience)| Update {
            maybe,
            conditions,
            value,
            audience,
        });
        (after("belief", signature()).then(block(located(update))))
            .map(|(signature, updates)| ItemKind::Belief { signature, updates })
            .boxed()
    }

    fn order_and_weigh(&self) -> Rule<'s, ItemKind> {
        let sign = either("positive", "negative").then_ignore(name_except(&["for"]).rewind());
        let key = self.value().delimited_by(word("("), word(")"));
        let fitted = after("fitted", sign.or_not().then(name_except(&["for"])))
            .then(key.or_not())
            .then(after("*", self.value()).or_not())
            .map(|(((is_positive, name), key), amount)| Fitted {
                is_positive,
                name,
                key,
                amount,
            });
        let weight = fitted
            .map(Weight::Fitted)
            .or(self.value().map(Weight::Stated));
        let weigh = after("weigh", signature())
            .then(self.guarded(weight.then(after("for", self.value()))))
            .map(|(signature, evidence)| ItemKind::Weigh {
                signature,
                evidence,
            });
        let entry = ended(name().then(string().or_not()).then(number()))
            .map(|((name, key), value)| WeightEntry { name, key, value });
        let weights = after("weights", name())
            .then(block(entry.boxed()))
            .map(|(weigh, entries)| ItemKind::Weights { weigh, entries });
        let pairs = self.guarded(self.value().then(after("precedes", self.value())));
        choice((after("order", pairs).map(ItemKind::Order), weigh, weights)).boxed()
    }

    fn decide(&self) -> Rule<'s, ItemKind> {
        let abstention = after("abstain", string().then(after("at", self.value()).or_not()));
        let decision = choice((
            word("decline").map(|()| Decision::Decline),
            abstention.map(|(reason, about)| Decision::Abstain(reason, about)),
            after("answer", self.value()).map(Decision::Answer),
            after("guess", self.value()).map(Decision::Guess),
            after("eliminate", self.value()).map(Decision::Eliminate),
            after("margin", number())
                .then_ignore(word(";").rewind())
                .map(Decision::Margin),
        ));
        after("decide", self.guarded(decision))
            .map(ItemKind::Decide)
            .boxed()
    }

    fn prompts(&self) -> Rule<'s, ItemKind> {
        let field = located(ended(after("reply", name()).then(self.logic.guard())));
        let field = field.map(
            |Located {
                 node: (what, conditions),
                 at,
             }| Statement {
                what,
                conditions,
                at,
            },
        );
        let parts = block(
            field
                .map(|field| (None, Some(field)))
                .or(self.setting().map(|setting| (Some(setting), None)))
                .boxed(),
        );
        let ask = after("ask", signature())
            .then(self.logic.guard())
            .then(parts)
            .map(|((signature, conditions), parts)| {
                let (settings, fields): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                let (settings, fields) = (
                    settings.into_iter().flatten().collect(),
                    fields.into_iter().flatten().collect(),
                );
                ItemKind::Ask {
                    signature,
                    conditions,
                    settings,
                    fields,
                }
            });
        let fallback = after("fallback", block(self.setting())).map(ItemKind::Fallback);
        choice((
            fallback,
            ask,
            after("fuzz", block(self.setting())).map(ItemKind::Fuzz),
        ))
        .boxed()
    }

    fn test(&self) -> Rule<'s, ItemKind> {
        let expectation = choice((
            string().map(TestStep::ExpectAnswer),
            after("abstain", string().or_not()).map(TestStep::ExpectAbstention),
            after("fact", self.conditions()).map(TestStep::ExpectFact),
        ));
        let step = choice((
            after("story", string()).map(TestStep::Story),
            after("question", string()).map(TestStep::Question),
            after("options", several(string(), ",")).map(TestStep::Options),
            after("expect", expectation),
        ));
        after("test", string().then(block(located(ended(step)))))
            .map(|(name, steps)| ItemKind::Test { name, steps })
            .boxed()
    }
}
