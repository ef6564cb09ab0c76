//! What tools can see of the item that a solver holds. The facts are those that have been derived, so all of them
//! only after [`Solver::complete`], [`Solver::replay`] or [`Solver::solve_watched`].

use super::backend::Backend;
use super::facts::history::Moment;
use super::facts::weigh::{Evidence, Steering};
use super::facts::{Match, PENDING, Relation, Row, Tie};
use super::limits::Fault;
use super::matcher::Text;
use super::solver::Solver;
use super::tables::{Block, Clock, MatchRule, RelationId, Route, RuleId, WordId};
use super::text::Document;
use super::value::{Polarity, Span, Type, Value, format_number};
use std::ops::Range;
use std::sync::LazyLock;

impl<'t> Solver<'t> {
    pub fn document(&self) -> &Document {
        &self.0.document
    }

    /// The route that ran last.
    pub fn route(&self) -> &'t Route {
        self.0.route
    }

    pub fn has_derived(&self, relation: RelationId) -> bool {
        self.0.facts.sizes[relation] != PENDING
    }

    pub fn facts(&self, relation: RelationId) -> &Relation {
        static NOTHING: LazyLock<Relation> = LazyLock::new(Relation::default);
        if self.has_derived(relation) {
            &self.0.facts.relations[relation]
        } else {
            &NOTHING
        }
    }

    /// The match behind a row that a pattern of an `extract` block has filled.
    pub fn match_of(&self, output: RelationId, row: Row) -> Match {
        self.0.facts.matches[self.facts(output).row(row)[2] as usize]
    }

    /// A row of a relation that holds the evidence of a `weigh`.
    pub fn evidence(&self, relation: RelationId, row: Row) -> Evidence<'_> {
        let row = self.facts(relation).row(row);
        Evidence::of(row, self.0.tables, &self.0.vocabulary)
    }

    /// While this is set, it picks the winners in place of the fitted weights.
    pub fn steering(&mut self) -> &mut Option<Steering> {
        &mut self.0.facts.steering
    }

    pub fn ties(&self) -> &[Tie] {
        &self.0.facts.ties
    }

    pub fn polarity(&self, span: Span) -> Polarity {
        self.0.facts.polarity(span)
    }

    /// A token's place in the order of events.
    pub fn time(&self, token: u32) -> u32 {
        self.0.facts.times.of(token, Clock::Event)
    }

    /// What a chain believes about a key right after an event.
    pub fn believed_after(
        &mut self,
        belief: RelationId,
        key: &[Value],
        chain: &[Value],
        event: Span,
    ) -> Option<Value> {
        let (key, chain) = (
            self.0.facts.find_key(belief, key)?,
            self.0.lists.intern(chain),
        );
        Some(
            self.0
                .belief(belief, chain, key, Moment::After(event.pack()))
                .ok()??
                .0,
        )
    }

    /// Whether that turns on an uncertain event.
    pub fn is_in_doubt_after(
        &mut self,
        belief: RelationId,
        key: &[Value],
        chain: &[Value],
        event: Span,
    ) -> bool {
        let (key, chain) = (
            self.0.facts.find_key(belief, key),
            self.0.lists.intern(chain),
        );
        let doubts = key.map(|key| {
            self.0
                .doubts(belief, Some(chain), key, Moment::After(event.pack()))
        });
        matches!(doubts, Some(Ok(Some(_))))
    }

    pub fn list(&self, list: Value) -> &[Value] {
        self.0.list(list)
    }

    /// The letters of a word or a key.
    pub fn letters(&self, word: WordId) -> &str {
        self.0.vocabulary.text(word)
    }

    /// A key as the rules wrote it, or else its letters.
    pub fn written(&self, key: Value) -> &str {
        self.0
            .vocabulary
            .written(key as WordId, &self.0.tables.lexicon)
    }

    pub fn stem(&mut self, word: WordId) -> WordId {
        let key = self.0.vocabulary.key(word);
        self.0.vocabulary.stem(key)
    }

    /// As the function `stems` gives them.
    pub fn stems(&mut self, span: Span) -> Result<&[Value], Fault> {
        let stems = self.0.stems(span)?;
        Ok(self.list(stems))
    }

    /// The first words of the item that have a key.
    pub fn spelling(&mut self, key: Value) -> Option<Span> {
        self.0.spelling(key).ok().flatten()
    }

    /// A value in the item's own words.
    pub fn readable(&mut self, value: Value, kind: &Type) -> String {
        match kind {
            Type::Number => format_number(value),
            Type::Span => self.document().text(Span::unpack(value)).to_owned(),
            Type::Text => match self.spelling(value) {
                Some(span) => self.document().text(self.0.trimmed(span)).to_owned(),
                None => self.written(value).to_owned(),
            },
            Type::List(item) => {
                let items = self
                    .list(value)
                    .to_vec()
                    .into_iter()
                    .map(|value| self.readable(value, item));
                format!("[{}]", items.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// How far a pattern of a block that has run gets from `start`, unless it matches there.
    pub fn failure_point(
        &mut self,
        block: &Block,
        rule: &MatchRule,
        start: u32,
    ) -> Result<Option<u32>, Fault> {
        let text = Text {
            document: &self.0.document,
            vocabulary: &self.0.vocabulary,
        };
        self.0.matcher.failure_point(
            (rule.pattern.node, &block.elements),
            start,
            text,
            &mut self.0.fuel,
        )
    }

    /// Lets a watcher run one rule over the facts.
    pub fn rerun(
        &mut self,
        rule: RuleId,
        fresh: Range<Row>,
        watcher: &dyn Backend,
    ) -> Result<(), Fault> {
        watcher.derive(rule, fresh, &mut self.0)
    }
}
