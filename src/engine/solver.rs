//! Solves one item: picks its route, runs it, and decides.

use super::layers::{Backend, Derivation};
use super::limits::{Fault, Fuel};
use super::profile::Stage;
use super::tables::Tables;
use super::verdict::{self, Reason, Verdict};
use super::work::Work;
use std::time::Instant;

/// One thread's solver.
pub struct Solver<'t, B> {
    pub tables: &'t Tables,
    pub backend: B,
    pub work: Work,
    /// One for each route.
    pub derivations: Vec<Derivation<'t>>,
}

impl<'t, B: Backend> Solver<'t, B> {
    pub fn new(tables: &'t Tables, backend: B) -> Self {
        let derivations = tables.routes.iter().map(|route| Derivation::new(tables, route)).collect();
        Self { tables, backend, work: Work::new(&tables.lexicon), derivations }
    }

    /// The rules get nothing of an item but these three.
    pub fn solve(&mut self, story: &str, question: &str, options: &[String]) -> Result<Verdict, Fault> {
        let started = self.work.profile.is_some().then(Instant::now);
        self.work.begin((story, question, options), &self.tables.lexicon)?;
        if let Some((profile, started)) = self.work.profile.as_mut().zip(started) {
            profile.note_stage(Stage::Tokens, started);
        }
        let routes = &self.tables.routes;
        let mut chosen: Option<(usize, Verdict)> = None;
        for (number, derivation) in self.derivations.iter_mut().enumerate() {
            if chosen.as_ref().is_some_and(|(best, _)| routes[*best].priority > routes[number].priority) {
                break;
            }
            if !derivation.run(&mut self.backend, &mut self.work)? {
                continue;
            }
            if let Some((best, _)) = chosen {
                let reason = format!("the routes {} and {} tie", routes[best].name, routes[number].name);
                return Ok(Verdict::unrouted(Reason::new(reason), options.len()));
            }
            let verdict = verdict::decide(derivation.route, derivation.scene(), &mut self.work)?;
            chosen = Some((number, Verdict { route: Some(number), ..verdict }));
        }
        Ok(chosen.map_or_else(|| Verdict::unrouted(Reason::new("no route takes the item"), options.len()), |(_, v)| v))
    }

    /// Runs a route again on the item that was solved last, with what the model has given since.
    pub fn resume(&mut self, route: usize) -> Result<Verdict, Fault> {
        let derivation = &mut self.derivations[route];
        self.work.fuel = Fuel::full();
        if !derivation.run(&mut self.backend, &mut self.work)? {
            return Ok(Verdict::unrouted(Reason::new("the route declines"), self.work.document.options.len()));
        }
        Ok(Verdict { route: Some(route), ..verdict::decide(derivation.route, derivation.scene(), &mut self.work)? })
    }
}
