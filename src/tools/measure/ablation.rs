//! Makes copies of a program that each lack one thing.

use crate::engine::tables::{DecisionKind, Route, Task};
use crate::interpreter::Executable;
use crate::ir::{RelationKind, Rule};
use crate::model::consult::Techniques;
use anyhow::{Result, bail};

const OF_RULES: [&str; 4] = ["polarity", "order", "abstain", "margin"];
const OF_MODEL: [&str; 4] = ["ask", "prompt", "constraint", "repair"];

pub struct Variant {
    pub name: String,
    pub program: Executable,
    pub techniques: Techniques,
}

/// Without names, one for each technique and each route.
pub fn variants(
    names: &[String],
    program: &Executable,
    has_model: bool,
    compile: impl Fn() -> Result<Executable>,
) -> Result<Vec<Variant>> {
    let techniques = OF_RULES
        .into_iter()
        .chain(OF_MODEL.into_iter().filter(|_| has_model));
    let all: Vec<_> = techniques
        .map(str::to_owned)
        .chain(program.tables.routes.iter().map(|route| route.name.clone()))
        .collect();
    let variant = |name: &String| {
        let mut variant = Variant {
            name: name.clone(),
            program: compile()?,
            techniques: Techniques::default(),
        };
        let is_technique = all.contains(name) && variant.drop_technique();
        if !is_technique && !variant.drop_rules() {
            bail!(
                "\"{name}\" is no relation that a route uses, and none of {}",
                all.join(", ")
            );
        }
        Ok(variant)
    };
    if names.is_empty() { &all } else { names }
        .iter()
        .map(variant)
        .collect()
}

fn drop_tasks(route: &mut Route, goes: fn(&Task) -> bool) {
    route
        .layers
        .iter_mut()
        .filter(|layer| goes(&layer.task))
        .for_each(|layer| layer.task = Task::None);
}

impl Variant {
    fn drop_technique(&mut self) -> bool {
        let routes = self.program.routes_mut();
        let mut each = |change: fn(&mut Route)| routes.iter_mut().for_each(change);
        match self.name.as_str() {
            "polarity" => each(|route| drop_tasks(route, |task| matches!(task, Task::Polarity(_)))),
            "order" => each(|route| drop_tasks(route, |task| matches!(task, Task::Order))),
            "abstain" => each(|route| {
                route
                    .decisions
                    .retain(|decision| !matches!(decision.kind, DecisionKind::Abstain(_)))
            }),
            "margin" => self.program.margin = Some(0),
            "ask" => self.techniques.ask = false,
            "prompt" => self.techniques.prompt = false,
            "constraint" => self.techniques.constraint = false,
            "repair" => self.techniques.repair = false,
            name => routes.retain(|route| route.name != name),
        }
        true
    }

    /// Empties the relations of that name. Returns whether any rule went.
    fn drop_rules(&mut self) -> bool {
        let goes = |rule: &Rule| {
            let head = &self.program.relations[rule.head];
            head.name == self.name && head.kind != RelationKind::Statement
        };
        let going: Vec<_> = self.program.rules.iter().map(goes).collect();
        let stays = |rule: usize| !going[rule];
        let found = self
            .program
            .tables
            .routes
            .iter()
            .flat_map(Route::rules)
            .any(|rule| !stays(rule));
        for layer in self
            .program
            .routes_mut()
            .iter_mut()
            .flat_map(|route| &mut route.layers)
        {
            layer.rules.retain(|rule| stays(*rule));
            if let Task::Fixpoint(rules)
            | Task::States {
                handlers: rules, ..
            } = &mut layer.task
            {
                rules.retain(|&(rule, _)| stays(rule));
            }
        }
        found
    }
}
