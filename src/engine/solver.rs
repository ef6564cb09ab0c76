//! Solves one item: picks its route, runs it, and decides.

use super::backend::Backend;
use super::evaluation::Evaluation;
use super::limits::{Fault, Fuel};
use super::profile::{Account, Profiler};
use super::tables::{Checkpoint, RelationId, Route, Tables};
use super::value::Value;
use super::verdict::{Reason, Verdict};

/// In bytes.
const SHORT_STORY: usize = 4000;

/// An item's story, question and options. The rules get nothing of it but these three.
pub type Texts<'a> = (&'a str, &'a str, &'a [String]);

/// One thread's solver. It holds the last item and the facts of its route, which [`inspect`](super::inspect) shows.
pub struct Solver<'t>(pub(super) Evaluation<'t>);

impl<'t> Solver<'t> {
    pub fn new(tables: &'t Tables, backend: &'t (dyn Backend + Sync)) -> Self {
        Self(Evaluation::new(tables, backend))
    }

    /// With a margin in place of each route's own.
    pub fn with_margin(mut self, margin: Option<Value>) -> Self {
        self.0.margin = margin;
        self
    }

    pub fn report_to(&mut self, profiler: &Profiler) {
        self.0.profile = profiler.start(self.0.tables);
    }

    pub fn tables(&self) -> &'t Tables {
        self.0.tables
    }

    /// Derives only the facts that the verdict needs.
    ///
    /// Most rules fail before their last relation, so a short item defers each. But a rule may then join many rows
    /// before it finds one empty, so an item that this brings to a limit is solved again without.
    pub fn solve(&mut self, item: Texts) -> Result<Verdict, Fault> {
        self.0.defers = item.0.len() <= SHORT_STORY;
        let mut verdict = self.route_item(item, None);
        if std::mem::take(&mut self.0.defers) && verdict.is_err() {
            verdict = self.route_item(item, None);
        }
        self.0.profile.enter(Account::Idle);
        verdict
    }

    /// Derives all facts of each route that it tries, with another back end.
    pub fn solve_watched(&mut self, item: Texts, watcher: &dyn Backend) -> Result<Verdict, Fault> {
        self.route_item(item, Some(watcher))
    }

    fn route_item(&mut self, item: Texts, watcher: Option<&dyn Backend>) -> Result<Verdict, Fault> {
        self.0.begin_item(item)?;
        let routes = &self.0.tables.routes;
        let mut takes = |route| {
            self.0.begin_route(route);
            self.0.pass_checkpoints(watcher).map(|exit| exit.is_none())
        };
        let unrouted = |reason: String| Ok(Verdict::unrouted(Reason::new(reason), item.2.len()));
        for (number, route) in routes.iter().enumerate() {
            if !takes(route)? {
                continue;
            }
            let mut rivals = routes[number + 1..]
                .iter()
                .take_while(|rival| rival.priority == route.priority)
                .peekable();
            if rivals.peek().is_some() {
                // Their facts take the place of this route's, whose steps are not counted twice.
                for rival in rivals {
                    if takes(rival)? {
                        return unrouted(format!(
                            "the routes {} and {} tie",
                            route.name, rival.name
                        ));
                    }
                }
                self.refuel();
                self.0.begin_route(route);
                self.0.pass_checkpoints(watcher)?;
            }
            return Ok(Verdict {
                route: Some(number),
                ..self.0.decide()?
            });
        }
        unrouted("no route takes the item".to_owned())
    }

    /// Derives the facts of the item's route that its verdict did not need.
    pub fn complete(&mut self) -> Result<(), Fault> {
        self.refuel();
        self.0.run_until(self.0.route.layers.len(), self.0.backend)
    }

    /// Adds a row that the model has replied about the item.
    pub fn give(&mut self, relation: RelationId, row: Vec<Value>) {
        self.0.given.push((relation, row));
    }

    /// Runs a route again on the item, with what the model has given since.
    pub fn resume(&mut self, route: usize) -> Result<Verdict, Fault> {
        Ok(
            match self.replay(&self.0.tables.routes[route], self.0.backend)? {
                Some(_) => Verdict::unrouted(
                    Reason::new("the route declines"),
                    self.0.document.options.len(),
                ),
                None => Verdict {
                    route: Some(route),
                    ..self.0.decide()?
                },
            },
        )
    }

    /// Takes up an item without solving it.
    pub fn read(&mut self, item: Texts) -> Result<(), Fault> {
        self.0.begin_item(item)
    }

    /// Derives all facts of any route for the item. Returns the checkpoint at which the item leaves it.
    pub fn replay(
        &mut self,
        route: &'t Route,
        watcher: &dyn Backend,
    ) -> Result<Option<Checkpoint>, Fault> {
        self.refuel();
        self.0.begin_route(route);
        self.0.pass_checkpoints(Some(watcher))
    }

    /// Gives what follows a limit on steps of its own.
    pub fn refuel(&mut self) {
        self.0.fuel = Fuel::full();
    }
}
