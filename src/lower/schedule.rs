//! Builds one route: its layers, each after those that it needs. What no decision needs is left out.

use super::automata::AutomataBuilder;
use super::dependencies::{Dependencies, Graph, Node};
use super::lexicon::LexiconBuilder;
use super::routes::Scope;
use super::rules::Rules;
use crate::check::program::{BlockKind, Checked, builtin};
use crate::engine::tables::*;
use crate::engine::value::Polarity;
use crate::ir::{self, RelationKind, Step, Type};
use crate::syntax::Diagnostic;
use petgraph::visit::{Dfs, NodeFiltered, Walker};
use rustc_hash::FxHashMap;

struct Scheduler<'a, 'b> {
    needs: Dependencies<'a>,
    automata: AutomataBuilder<'a, 'b>,
    route: Route,
}

pub fn route<'a>(
    scope: &'a Scope,
    checked: &'a Checked,
    rules: &'a Rules,
    lexicon: &mut LexiconBuilder,
    faults: &mut Vec<Diagnostic>,
) -> Route {
    let needs = Dependencies { scope, checked, rules };
    // By name, so that the order of files and imports changes no reason. The route's own statements go first.
    let mut modules: Vec<_> =
        scope.modules.iter().map(|&module| (module != scope.owner, &checked.modules[module])).collect();
    modules.sort_by_key(|&(imported, module)| (imported, &module.name));
    let modules = || modules.iter().map(|&(_, module)| module).filter(|_| !scope.is_probe);
    let mut route = Route { threshold: modules().find_map(|module| module.threshold).unwrap_or(0), ..Route::default() };
    route.fallback = modules().find_map(|module| module.fallback.clone()).unwrap_or_default();
    let mut exits = Vec::new();
    if let Some(own) = checked.modules[scope.owner].route.as_ref().filter(|_| !scope.is_probe) {
        (route.name, route.priority) = (own.name.node.clone(), own.priority);
        exits.push((own.gate, Layer::Require(own.gate)));
    }
    exits.extend(modules().flat_map(|module| &module.declines).map(|&decline| (decline, Layer::Decline(decline))));
    let decisions: Vec<_> = modules().flat_map(|module| &module.decisions).collect();
    let defined = (builtin::PRECEDES..checked.relations.len())
        .filter(|&id| scope.is_probe && checked.relations[id].at.file == scope.owner);
    let roots = exits.iter().map(|exit| exit.0).chain(decisions.iter().map(|decision| decision.1)).chain(defined);
    let graph = needs.graph(roots.chain(route.fallback.shown.iter().map(|shown| shown.relation)).map(Node::Relation));
    route.asks = checked.asks.iter().filter(|ask| graph.contains_node(Node::Relation(ask.result))).cloned().collect();
    route.decisions = decisions.into_iter().map(|decision| self::decision(decision, &graph, checked)).collect();

    // A route that the item leaves does only the work that its way out needs.
    let mut stages = FxHashMap::default();
    for (stage, (exit, _)) in exits.iter().enumerate() {
        Dfs::new(&graph, Node::Relation(*exit)).iter(&graph).for_each(|node| _ = stages.entry(node).or_insert(stage));
    }
    let groups = petgraph::algo::kosaraju_scc(&graph);
    faults.extend(groups.iter().filter_map(|group| needs.cycle(&graph, group)));
    let mut scheduler = Scheduler { needs, automata: AutomataBuilder::new(needs, lexicon, faults), route };
    for (stage, exit) in
        exits.into_iter().enumerate().map(|(stage, exit)| (Some(stage), Some(exit.1))).chain([(None, None)])
    {
        groups.iter().filter(|group| stages.get(&group[0]).copied() == stage).for_each(|group| scheduler.add(group));
        scheduler.route.layers.extend(exit);
    }
    Route { automata: scheduler.automata.finish(), ..scheduler.route }
}

fn decision(
    (kind, relation, has_value): &(DecisionKind, RelationId, bool),
    graph: &Graph,
    checked: &Checked,
) -> Decision {
    let value = match checked.relations[*relation].columns[0] {
        _ if !has_value => ValueKind::Nothing,
        Type::Text => ValueKind::Text,
        Type::Span => ValueKind::Span,
        Type::Number | Type::List(_) => ValueKind::Number,
    };
    // A reply of the model does not rest on the weighing that made the rules ask for it.
    let is_asked = |node| matches!(node, Node::Relation(id) if checked.relations[id].kind == RelationKind::Asked);
    let graph = &NodeFiltered::from_fn(graph, |node| !is_asked(node));
    let weighs = Dfs::new(graph, Node::Relation(*relation)).iter(graph).filter_map(|node| match node {
        Node::Relation(id) if matches!(checked.relations[id].kind, RelationKind::Weigh { .. }) => Some(id),
        _ => None,
    });
    Decision { kind: kind.clone(), relation: *relation, value, weighs: weighs.collect() }
}

impl Scheduler<'_, '_> {
    fn add(&mut self, group: &[Node]) {
        let Dependencies { checked, .. } = self.needs;
        let layer = match group[0] {
            Node::Element(relation) => Layer::Publish(relation),
            Node::Block(block) => Layer::Match(self.block(block)),
            Node::Time if self.needs.rules_of(builtin::PRECEDES).next().is_none() => return,
            Node::Time => Layer::Order(builtin::PRECEDES),
            Node::Polarity => {
                let rules = self.needs.blocks(BlockKind::Cues).flat_map(|block| &checked.blocks[block].rules);
                let cue = |matches, (effect, throughout, scope)| Cue { matches, scope, effect, throughout };
                Layer::Polarity(rules.filter_map(|rule| Some(cue(rule.output, rule.cue?))).collect())
            }
            Node::Relation(_) => {
                let relations =
                    group.iter().filter_map(|node| if let Node::Relation(id) = node { Some(*id) } else { None });
                let mut relations: Vec<_> = relations.collect();
                relations.sort_unstable();
                return self.relations(&relations);
            }
        };
        self.route.layers.push(layer);
    }

    fn relations(&mut self, group: &[RelationId]) {
        let Dependencies { checked, rules, .. } = self.needs;
        let (first, layers) = (group[0], &mut self.route.layers);
        let (mut once, mut repeated) = (Vec::new(), Vec::new());
        for (rule, fresh) in group.iter().flat_map(|&relation| self.needs.rules_of(relation)) {
            match fresh {
                Some(relation) => repeated.push((rule, relation)),
                None => once.push(rule),
            }
            ir::walk(&rules.bodies[rule].steps, &mut |step| {
                if let Step::Matches { test, .. } = step.node {
                    self.automata.add_test(test);
                }
            });
        }
        match layers.last_mut() {
            _ if once.is_empty() => {}
            Some(Layer::Rules(earlier)) => earlier.extend(once),
            _ => layers.push(Layer::Rules(once)),
        }
        match checked.relations[first].kind {
            RelationKind::Matches => return,
            RelationKind::State => layers.push(Layer::States { handlers: repeated, clock: checked.clocks[&first] }),
            RelationKind::Asked => layers.push(Layer::Given(first)),
            RelationKind::Belief => layers.push(Layer::Belief(first)),
            RelationKind::Weigh { evidence } => layers.push(Layer::Weigh { evidence, result: first }),
            _ if first == builtin::UNREAD => {
                let parts = self.needs.blocks(BlockKind::Extract).map(|block| checked.blocks[block].parts);
                let union = |a: Parts, b: Parts| Parts {
                    story: a.story || b.story,
                    question: a.question || b.question,
                    options: a.options || b.options,
                };
                layers.push(Layer::Unread(first, parts.fold(Parts::default(), union)));
            }
            _ if !repeated.is_empty() => layers.push(Layer::Fixpoint(repeated)),
            _ => layers.extend(builtin::UNITS.get(first).map(|&(_, unit)| Layer::Text(first, unit))),
        }
        self.route.relations.extend(group);
    }

    fn block(&mut self, id: usize) -> Block {
        let block = &self.needs.checked.blocks[id];
        let rules = block.rules.iter().map(|rule| MatchRule {
            entry: self.automata.add(&rule.pattern),
            output: rule.output,
            captures: rule.captures.clone(),
            priority: rule.priority,
            meaning: block.rules.iter().take_while(|other| other.meaning != rule.meaning).count(),
            wanted: rule.wanted.filter(|&wanted| wanted != Polarity::Positive || block.kind == BlockKind::Extract),
            awaits_fact: rule.awaits_fact,
            place: String::new(),
        });
        let rules = rules.collect();
        self.route.relations.extend(block.rules.iter().map(|rule| rule.output));
        let reads = block.kind == BlockKind::Extract;
        Block { parts: block.parts, reads, rules }
    }
}
