//! The work on one item: its text, and the facts of the route that is running. Memory is reused from item to item,
//! and nothing in it is.
//!
//! The public methods are what a back end builds the body of a rule from.

use super::backend::Backend;
use super::facts::belief::Believed;
use super::facts::history::Moment;
use super::facts::{Chain, FEW_ROWS, Facts, Order, PENDING, Ranks, Row, hash, mark};
use super::limits::{self, Fault, Fuel};
use super::matcher::{Matcher, Text};
use super::profile::{Account, Profile};
use super::tables::{ElementId, IndexId, RelationId, Route, Tables};
use super::text::{Document, Vocabulary};
use super::value::{Lists, ONE, Span, Value};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The result of a condition that took fewer steps is not worth remembering.
const WORTH_REMEMBERING: i64 = 200;
/// Most items are over in fewer steps than this, and would only lose by looking results up.
const REMEMBER_AFTER: i64 = 50_000;
const MOST_REMEMBERED: usize = 1 << 18;

pub struct Evaluation<'t> {
    pub(super) tables: &'t Tables,
    pub(super) backend: &'t (dyn Backend + Sync),
    pub(super) route: &'t Route,
    /// See [`Route::producers`].
    pub(super) producers: &'t [u32],
    /// Whether all facts are wanted, needed or not.
    pub(super) is_watched: bool,
    /// Whether a relation waits until a rule gets to it, instead of being derived when the rule starts.
    pub(super) defers: bool,
    pub(super) document: Document,
    pub(super) vocabulary: Vocabulary,
    pub(super) lists: Lists,
    pub(super) matcher: Matcher<'t>,
    pub(super) facts: Facts<'t>,
    pub(super) fuel: Fuel,
    pub(super) profile: Profile,
    /// Takes the place of every route's own `margin`.
    pub(super) margin: Option<Value>,
    /// What the model has replied about this item.
    pub(super) given: Vec<(RelationId, Vec<Value>)>,
    /// The depth of the layers that wait for others.
    pub(super) depth: usize,
    /// All layers before this one have run.
    pub(super) layers_done: usize,
    /// The rows that the running aggregates have found, innermost last.
    pub(super) collected: Vec<Value>,
    remembered: FxHashMap<Box<[Value]>, Option<Value>>,
    /// Scratch space that no call keeps.
    pub(super) cells: Vec<Value>,
    pub(super) agendas: Vec<Vec<u64>>,
    pub(super) read: Vec<bool>,
}

impl<'t> Evaluation<'t> {
    pub(super) fn new(tables: &'t Tables, backend: &'t (dyn Backend + Sync)) -> Self {
        static NO_ROUTE: LazyLock<Route> = LazyLock::new(Route::default);
        Self {
            tables,
            backend,
            route: &NO_ROUTE,
            producers: &[],
            is_watched: false,
            defers: false,
            document: Document::default(),
            vocabulary: Vocabulary::new(&tables.lexicon),
            lists: Lists::default(),
            matcher: Matcher::new(tables, backend.patterns()),
            facts: Facts::new(tables),
            fuel: Fuel::default(),
            profile: Profile::default(),
            margin: None,
            given: Vec::new(),
            depth: 0,
            layers_done: 0,
            collected: Vec::new(),
            remembered: FxHashMap::default(),
            cells: Vec::new(),
            agendas: Vec::new(),
            read: Vec::new(),
        }
    }

    /// Starts on an item's story, question and options.
    pub(super) fn begin_item(&mut self, item: (&str, &str, &[String])) -> Result<(), Fault> {
        self.profile.enter(Account::Tokens);
        self.vocabulary.reset(&self.tables.lexicon);
        self.lists.clear();
        self.given.clear();
        self.fuel = Fuel::full();
        self.document
            .read(item, &self.tables.lexicon, &mut self.vocabulary)?;
        self.matcher.begin_item(&self.document);
        self.profile.note_tokens(self.document.tokens.len());
        self.profile.enter(Account::Reasoning);
        Ok(())
    }

    pub(super) fn begin_route(&mut self, route: &'t Route) {
        (self.route, self.producers, self.depth, self.layers_done) =
            (route, route.producers(), 0, 0);
        self.facts.clear();
        self.matcher.begin_route();
        self.collected.clear();
        self.remembered.clear();
    }

    /// How many rows a relation has. It is derived when it is first asked for.
    #[inline(always)]
    pub fn size(&mut self, relation: RelationId) -> Result<Row, Fault> {
        match self.facts.sizes[relation] {
            PENDING => self.derive(relation),
            size => Ok(size),
        }
    }

    /// Whether a rule can be skipped, because a relation that it needs is known to be empty.
    #[inline(always)]
    pub fn lacks(&mut self, relation: RelationId) -> Result<bool, Fault> {
        Ok(match self.facts.sizes[relation] {
            PENDING => !self.defers && self.derive(relation)? == 0,
            size => size == 0,
        })
    }

    #[inline(always)]
    pub fn is_small(&mut self, relation: RelationId) -> Result<bool, Fault> {
        Ok(self.size(relation)? <= FEW_ROWS)
    }

    #[inline(always)]
    pub fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.fuel.spend(steps)
    }

    #[inline(always)]
    pub fn row(&self, relation: RelationId, row: Row, width: usize) -> &[Value] {
        self.facts.relations[relation].row_of_width(row, width)
    }

    #[inline(always)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn cells<const WIDTH: usize>(&self, relation: RelationId, row: Row) -> [Value; WIDTH] {
        *self
            .row(relation, row, WIDTH)
            .first_chunk()
            .expect("it is that wide")
    }

    #[inline(always)]
    fn prepare(&mut self, index: IndexId) -> Result<(), Fault> {
        if self.facts.indexes.is_up_to_date(index) {
            Ok(())
        } else {
            self.update_index(index)
        }
    }

    #[inline(never)]
    pub(super) fn update_index(&mut self, index: IndexId) -> Result<(), Fault> {
        self.size(self.tables.indexes[index].relation)?;
        // Deriving the relation may have used the index.
        if !self.facts.indexes.is_up_to_date(index) {
            self.facts.update_index(index);
        }
        Ok(())
    }

    /// The rows that may have a key in the columns of an index.
    #[inline(always)]
    pub fn with_key(&mut self, index: IndexId, key: &[Value]) -> Result<Chain, Fault> {
        let key = hash(key.iter().copied());
        loop {
            match self.facts.indexes.with_key(index, key) {
                Some(chain) => return Ok(chain),
                None => self.update_index(index)?,
            }
        }
    }

    #[inline(always)]
    pub fn next_chained(&self, chain: &mut Chain) -> Option<Row> {
        self.facts.indexes.next_chained(chain)
    }

    /// The facts that may lie in a span, in text order.
    pub fn inside(&mut self, index: IndexId, outer: Value) -> Result<Ranks, Fault> {
        let Span { start, end } = Span::unpack(outer);
        self.prepare(index).map(|()| {
            self.facts
                .indexes
                .between(index, (start.into(), end.into()), Order::Ascending)
        })
    }

    /// The facts that may contain a span, in text order.
    pub fn around(&mut self, index: IndexId, inner: Value) -> Result<Ranks, Fault> {
        self.prepare(index)
            .map(|()| self.facts.around(index, Span::unpack(inner)))
    }

    /// The facts that may have a key, and a place between two numbers.
    #[inline(always)]
    pub fn placed(
        &mut self,
        index: IndexId,
        key: &[Value],
        between: [Value; 2],
        order: Order,
    ) -> Result<Ranks, Fault> {
        self.placed_by_hash(index, hash(key.iter().copied()), between, order)
    }

    #[inline(never)]
    fn placed_by_hash(
        &mut self,
        index: IndexId,
        key: u32,
        between: [Value; 2],
        order: Order,
    ) -> Result<Ranks, Fault> {
        let marks =
            between.map(|number| mark(key, (number / ONE).clamp(0, u32::MAX.into()) as u32));
        self.prepare(index)
            .map(|()| self.facts.indexes.between(index, marks.into(), order))
    }

    #[inline(always)]
    pub fn next_ranked(&self, ranks: &mut Ranks) -> Option<Row> {
        self.facts.indexes.next_ranked(ranks)
    }

    /// Adds a row to a rule's head. Returns its number if it is new.
    #[inline(always)]
    pub fn insert(&mut self, head: RelationId, values: &[Value]) -> Result<Option<Row>, Fault> {
        let (row, true) = self.facts.relations[head].insert(values) else {
            return Ok(None);
        };
        self.facts.count += 1;
        if self.facts.count > limits::FACTS {
            Err(Fault::Facts)
        } else {
            Ok(Some(row))
        }
    }

    /// [`Self::insert`], compiled once for each width.
    #[inline(never)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn insert_row<const WIDTH: usize>(
        &mut self,
        head: RelationId,
        values: [Value; WIDTH],
    ) -> Result<Option<Row>, Fault> {
        self.insert(head, &values)
    }

    /// A rule has derived a fact from this match, which makes its text read.
    #[inline]
    pub fn confirm(&mut self, number: Value) {
        self.facts.matches[number as usize].read = true;
    }

    #[inline]
    pub fn list(&self, list: Value) -> &[Value] {
        self.lists.get(list)
    }

    /// Whether a pattern of [`Route::tests`] matches somewhere in a span, or with `whole`, exactly that span.
    #[inline(never)]
    pub fn test(&mut self, test: usize, span: Value, whole: bool) -> Result<bool, Fault> {
        let (test, span) = (
            self.route.tests[test]
                .as_ref()
                .expect("the route has the test"),
            Span::unpack(span),
        );
        if span.is_empty() {
            return Ok(false);
        }
        self.gather_elements(&test.elements)?;
        let text = Text {
            document: &self.document,
            vocabulary: &self.vocabulary,
        };
        self.matcher.test(test, span, whole, text, &mut self.fuel)
    }

    #[inline(always)]
    pub(super) fn gather_elements(&mut self, elements: &[ElementId]) -> Result<(), Fault> {
        elements.iter().try_for_each(|&element| {
            if self.matcher.has_element(element) {
                Ok(())
            } else {
                self.gather_element(element)
            }
        })
    }

    #[inline(never)]
    fn gather_element(&mut self, element: ElementId) -> Result<(), Fault> {
        let relation = self.tables.patterns.elements[element as usize].relation;
        self.size(relation)?;
        let outer = self.profile.enter(Account::Patterns);
        self.matcher
            .add_element(element, &self.facts.relations[relation], &self.document);
        self.profile.leave(outer, 0);
        Ok(())
    }

    /// The number of a key of a state or a belief.
    #[inline(always)]
    pub fn find_key(&mut self, relation: RelationId, key: &[Value]) -> Result<Option<Row>, Fault> {
        Ok(if self.size(relation)? == 0 {
            None
        } else {
            self.facts.find_key(relation, key)
        })
    }

    /// How many keys a state or a belief has.
    #[inline]
    pub fn keys(&mut self, relation: RelationId) -> Result<Row, Fault> {
        Ok(if self.size(relation)? == 0 {
            0
        } else {
            self.facts.history(relation).keys.len()
        })
    }

    #[inline(always)]
    pub fn key(&self, relation: RelationId, key: Row, width: usize) -> &[Value] {
        self.facts.history(relation).keys.row_of_width(key, width)
    }

    #[inline(always)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn key_cells<const WIDTH: usize>(&self, relation: RelationId, key: Row) -> [Value; WIDTH] {
        *self
            .key(relation, key, WIDTH)
            .first_chunk()
            .expect("it is that wide")
    }

    /// The value of a state, with the update that set it.
    #[inline(never)]
    pub fn state(
        &self,
        relation: RelationId,
        key: Row,
        moment: Moment<Value>,
    ) -> Option<(Value, Row)> {
        self.facts.state(relation, key, moment.map(Span::unpack))
    }

    /// What a chain believes, with the update that reached it.
    pub fn belief(
        &mut self,
        relation: RelationId,
        chain: Value,
        key: Row,
        moment: Moment<Value>,
    ) -> Result<Option<(Value, Row)>, Fault> {
        let believed = self.facts.believes(
            relation,
            chain,
            key,
            moment.map(Span::unpack),
            (&self.lists, &mut self.fuel),
        );
        Ok(if let Believed::Value(value, row) = believed? {
            Some((value, row))
        } else {
            None
        })
    }

    /// Whether any value of a state or a belief may be in doubt.
    #[inline]
    pub fn has_doubts(&mut self, relation: RelationId) -> Result<bool, Fault> {
        Ok(self.size(relation)? > 0 && self.facts.history(relation).has_doubts)
    }

    /// The list of events on which a state, or what a chain believes, turns. It comes with an uncertain update.
    #[inline(never)]
    pub fn doubts(
        &mut self,
        relation: RelationId,
        chain: Option<Value>,
        key: Row,
        moment: Moment<Value>,
    ) -> Result<Option<(Value, Row)>, Fault> {
        let (history, moment) = (self.facts.history(relation), moment.map(Span::unpack));
        let found = match chain {
            _ if !history.has_doubts => None,
            None => {
                let change = self.facts.change_at(relation, key, moment);
                change.map(|change| (history.doubts.causes(change.doubt).collect(), change.row))
            }
            Some(chain) => match self.facts.believes(
                relation,
                chain,
                key,
                moment,
                (&self.lists, &mut self.fuel),
            )? {
                Believed::InDoubt(causes, row) => Some((causes, row)),
                _ => None,
            },
        };
        let Some((causes, row)) = found.filter(|(causes, _)| !causes.is_empty()) else {
            return Ok(None);
        };
        Ok(Some((
            self.make_list(causes.into_iter().map(Span::pack))?,
            row,
        )))
    }

    /// What a costly condition came to before, or else the steps that are left. `inputs` starts with the condition's
    /// number.
    #[inline(always)]
    pub fn recall(&self, inputs: &[Value]) -> Result<Option<Value>, i64> {
        let known = if self.remembered.is_empty() {
            None
        } else {
            self.look_up(inputs)
        };
        known.ok_or(self.fuel.left())
    }

    #[inline(never)]
    fn look_up(&self, inputs: &[Value]) -> Option<Option<Value>> {
        self.remembered.get(inputs).copied()
    }

    /// `steps_left` is what [`Self::recall`] gave.
    #[inline(always)]
    pub fn remember(&mut self, inputs: &[Value], steps_left: i64, result: Option<Value>) {
        if steps_left - self.fuel.left() >= WORTH_REMEMBERING && self.fuel.spent() > REMEMBER_AFTER
        {
            self.store(inputs, result);
        }
    }

    #[inline(never)]
    fn store(&mut self, inputs: &[Value], result: Option<Value>) {
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.clear();
        }
        self.remembered.insert(inputs.into(), result);
    }
}
