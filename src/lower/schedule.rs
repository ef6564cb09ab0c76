//! Builds one route: its layers, each after those that it needs. What no decision needs is left out.

use super::Shared;
use super::dependencies::{Dependencies, Graph, Node};
use super::indexes::Indexes;
use super::patterns::PatternCompiler;
use super::routes::Scope;
use super::rules::Rules;
use crate::check::program::{BlockKind, Checked};
use crate::engine::SURE;
use crate::engine::tables::{
    Block, Checkpoint, Cue, Decision, DecisionKind, Layer, MatchRule, Parts, PatternTest,
    RelationId, Route, RuleId, Task, ValueKind, builtin,
};
use crate::engine::value::Polarity;
use crate::ir::{self, RelationKind, Step, Type};
use crate::syntax::Diagnostic;
use petgraph::visit::{Dfs, Walker};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

struct Scheduler<'a, 'b> {
    needs: Dependencies<'a>,
    patterns: PatternCompiler<'a, 'b>,
    indexes: &'b mut Indexes,
    route: Route,
}

pub fn route<'a>(
    scope: &'a Scope,
    checked: &'a Checked,
    rules: &'a Rules,
    Shared {
        lexicon,
        graph: patterns,
        indexes,
    }: &mut Shared,
    faults: &mut Vec<Diagnostic>,
) -> Route {
    let needs = Dependencies {
        scope,
        checked,
        rules,
    };
    // By name, so that the order of files and imports changes no reason. The route's own statements go first.
    let mut modules: Vec<_> = scope
        .modules
        .iter()
        .map(|&module| (module != scope.owner, &checked.modules[module]))
        .collect();
    modules.sort_by_key(|&(imported, module)| (imported, &module.name));
    let modules = || {
        modules
            .iter()
            .map(|&(_, module)| module)
            .filter(|_| !scope.is_probe)
    };
    let mut route = Route::default();
    route.threshold = modules().find_map(|module| module.threshold).unwrap_or(0);
    route.fallback = modules()
        .find_map(|module| module.fallback.clone())
        .unwrap_or_default();
    let mut exits = Vec::new();
    if let Some(own) = checked.modules[scope.owner]
        .route
        .as_ref()
        .filter(|_| !scope.is_probe)
    {
        (route.name, route.priority) = (own.name.node.clone(), own.priority);
        exits.push((own.gate, Checkpoint::Require(own.gate)));
    }
    exits.extend(
        modules()
            .flat_map(|module| &module.declines)
            .map(|&decline| (decline, Checkpoint::Decline(decline))),
    );
    let decisions: Vec<_> = modules().flat_map(|module| &module.decisions).collect();
    let defined = (builtin::PRECEDES..checked.relations.len())
        .filter(|&id| scope.is_probe && checked.relations[id].at.file == scope.owner);
    let roots = exits
        .iter()
        .map(|exit| exit.0)
        .chain(decisions.iter().map(|decision| decision.1))
        .chain(defined);
    let graph = needs.graph(
        roots
            .chain(route.fallback.shown.iter().map(|shown| shown.relation))
            .map(Node::Relation),
    );
    route.asks = checked
        .asks
        .iter()
        .filter(|ask| graph.contains_node(Node::Relation(ask.result)))
        .cloned()
        .collect();
    route.decisions = decisions
        .into_iter()
        .map(|decision| self::decision(decision, &graph, checked))
        .collect();

    // A route that the item leaves does only the work that its way out needs.
    let mut stages = FxHashMap::default();
    for (stage, (exit, _)) in exits.iter().enumerate() {
        Dfs::new(&graph, Node::Relation(*exit))
            .iter(&graph)
            .for_each(|node| _ = stages.entry(node).or_insert(stage));
    }
    let groups = petgraph::algo::kosaraju_scc(&graph);
    faults.extend(groups.iter().filter_map(|group| needs.cycle(&graph, group)));
    let mut scheduler = Scheduler {
        needs,
        patterns: PatternCompiler::new(needs, lexicon, patterns, faults),
        indexes,
        route,
    };
    for (stage, exit) in exits
        .into_iter()
        .enumerate()
        .map(|(stage, exit)| (Some(stage), Some(exit.1)))
        .chain([(None, None)])
    {
        groups
            .iter()
            .filter(|group| stages.get(&group[0]).copied() == stage)
            .for_each(|group| scheduler.add(group));
        scheduler.route.checkpoints.extend(exit);
    }
    scheduler.route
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
    let weighs = Dfs::new(graph, Node::Relation(*relation))
        .iter(graph)
        .filter_map(|node| match node {
            Node::Relation(id)
                if matches!(checked.relations[id].kind, RelationKind::Weigh { .. }) =>
            {
                Some(id)
            }
            _ => None,
        });
    Decision {
        kind: kind.clone(),
        relation: *relation,
        value,
        weighs: weighs.collect(),
    }
}

impl Scheduler<'_, '_> {
    fn add(&mut self, group: &[Node]) {
        let Dependencies { checked, .. } = self.needs;
        match group[0] {
            // The layers of their relations do all that these need.
            Node::Element(_) | Node::Time => {}
            Node::Block(block) => {
                let block = self.block(block);
                self.push(
                    block.rules.iter().map(|rule| rule.output).collect(),
                    Vec::new(),
                    Task::Match(block),
                );
            }
            Node::Polarity => {
                let rules = self
                    .needs
                    .blocks(BlockKind::Cues)
                    .flat_map(|block| &checked.blocks[block].rules);
                let mut cue = |matches, (effect, throughout, scope)| Cue {
                    matches,
                    scope,
                    scopes: self.indexes.by_start(scope),
                    effect,
                    throughout,
                };
                let cues = rules
                    .filter_map(|rule| Some(cue(rule.output, rule.cue?)))
                    .collect();
                self.push(vec![builtin::POLARITY], Vec::new(), Task::Polarity(cues));
            }
            Node::Relation(_) => {
                let relations = group.iter().filter_map(|node| {
                    if let Node::Relation(id) = node {
                        Some(*id)
                    } else {
                        None
                    }
                });
                let mut relations: Vec<_> = relations.collect();
                relations.sort_unstable();
                self.relations(relations);
            }
        }
    }

    fn push(&mut self, fills: Vec<RelationId>, rules: Vec<RuleId>, task: Task) {
        /// What a layer takes of the stack before any rule runs, in steps.
        const OWN_DEPTH: usize = 8;
        let mut layer = Layer {
            fills: fills.into(),
            rules: rules.into(),
            task,
            depth: OWN_DEPTH,
        };
        let mut may_contradict = matches!(layer.task, Task::Order);
        for rule in layer
            .all_rules()
            .map(|rule| &self.needs.rules.bodies[rule])
            .collect::<Vec<_>>()
        {
            let mut depth = OWN_DEPTH;
            ir::walk(&rule.steps, &mut |step| {
                depth += 1;
                if let Step::Matches { test, .. } = step.node {
                    self.add_test(test);
                }
            });
            layer.depth = layer.depth.max(depth);
            may_contradict |= rule.reads_belief();
        }
        if let Some(&relation) = layer.fills.first() {
            self.route
                .checkpoints
                .extend(may_contradict.then_some(Checkpoint::Examine(relation)));
            self.route.layers.push(layer);
        }
    }

    fn add_test(&mut self, test: usize) {
        let tests = &mut self.route.tests;
        tests.resize(tests.len().max(test + 1), None);
        tests[test] = Some(
            self.patterns
                .compile(&self.needs.checked.pattern_tests[test]),
        );
    }

    fn relations(&mut self, group: Vec<RelationId>) {
        let (checked, first) = (self.needs.checked, group[0]);
        let (mut once, mut repeated) = (Vec::new(), Vec::new());
        for (rule, fresh) in group
            .iter()
            .flat_map(|&relation| self.needs.rules_of(relation))
        {
            match fresh {
                Some(relation) => repeated.push((rule, relation)),
                None => once.push(rule),
            }
        }
        let task = match checked.relations[first].kind {
            RelationKind::Matches => return,
            RelationKind::State => {
                // Within a step, the engine takes the uncertain updates last.
                let cause = |rule: RuleId| {
                    self.needs.rules.bodies[rule]
                        .values
                        .iter()
                        .rev()
                        .nth(1)
                        .copied()
                };
                repeated.sort_by_key(|&(rule, _)| cause(rule) != Some(ir::Term::Constant(SURE)));
                Task::States {
                    handlers: repeated,
                    clock: checked.clocks[&first],
                }
            }
            RelationKind::Asked => Task::Given,
            RelationKind::Belief => Task::Belief,
            RelationKind::Weigh { evidence } => Task::Weigh { evidence },
            _ if first == builtin::UNREAD => self.unread(),
            _ if first == builtin::PRECEDES && !once.is_empty() => Task::Order,
            _ if !repeated.is_empty() => Task::Fixpoint(repeated),
            _ => builtin::UNITS
                .get(first)
                .map_or(Task::None, |&(_, unit)| Task::Text(unit)),
        };
        self.push(group, once, task);
    }

    fn unread(&self) -> Task {
        let blocks = || {
            self.needs
                .blocks(BlockKind::Extract)
                .map(|block| &self.needs.checked.blocks[block])
        };
        let union = |a: Parts, b: Parts| Parts {
            story: a.story || b.story,
            question: a.question || b.question,
            options: a.options || b.options,
        };
        let matches = blocks().filter_map(|block| Some(block.rules.first()?.output));
        let after: BTreeSet<_> = matches
            .chain(self.needs.confirming().map(|rule| rule.head))
            .collect();
        Task::Unread {
            parts: blocks()
                .map(|block| block.parts)
                .fold(Parts::default(), union),
            after: after.into_iter().collect(),
        }
    }

    fn block(&mut self, id: usize) -> Block {
        let (block, mut taken) = (&self.needs.checked.blocks[id], BTreeSet::new());
        let rules = block.rules.iter().map(|rule| {
            let PatternTest { pattern, elements } = self.patterns.compile(&rule.pattern);
            taken.extend(elements);
            MatchRule {
                pattern,
                output: rule.output,
                captures: rule.captures.clone(),
                priority: rule.priority,
                meaning: block
                    .rules
                    .iter()
                    .take_while(|other| other.meaning != rule.meaning)
                    .count(),
                wanted: rule.wanted.filter(|&wanted| {
                    wanted != Polarity::Positive || block.kind == BlockKind::Extract
                }),
                awaits_fact: rule.awaits_fact,
                is_used: rule.cue.is_some() || self.needs.rules.is_read[rule.output],
                place: String::new(),
            }
        });
        let rules = rules.collect();
        Block {
            parts: block.parts,
            reads: block.kind == BlockKind::Extract,
            rules,
            elements: taken.into_iter().collect(),
        }
    }
}
