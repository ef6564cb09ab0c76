//! Saved runs, and the paired difference between two of them.

use super::outcome::{Outcome, Trial};
use super::statistics::{Difference, Pairs};
use crate::corpus::Id;
use crate::ir::Program;
use crate::model::ModelArguments;
use crate::model::client::digest;
use crate::tools::report::{counted, excerpt, share, table};
use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::VecDeque;
use std::fmt;
use std::path::Path;

pub const FORMAT: &str = "tomc-run";
const VERSION: u64 = 1;
const MOST_CHANGES_PRINTED: usize = 50;

/// What a run's figures depend on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    tomc: String,
    /// Digests.
    rules: String,
    corpus: String,
    model: Json,
    settings: Json,
    budgets: Json,
}

impl Manifest {
    pub fn new(program: &Program, outcomes: &[Outcome], model: &ModelArguments) -> Self {
        let routes = &program.tables.routes;
        let asks = routes
            .iter()
            .flat_map(|route| &route.asks)
            .map(|ask| &ask.settings);
        let prompts = routes
            .iter()
            .map(|route| &route.fallback)
            .chain(asks)
            .filter_map(|settings| settings.prompt.as_ref());
        let mut rules: Vec<_> = program
            .sources
            .0
            .iter()
            .map(|source| &source.text)
            .chain(prompts)
            .map(digest)
            .collect();
        rules.sort();
        let ModelArguments {
            offline,
            concurrency,
            retries,
            max_calls,
            max_cost,
            price_in,
            price_out,
            ..
        } = model;
        let mut settings = json!({"offline": offline, "concurrency": concurrency, "timeout": model.timeout.as_secs_f64(), "retries": retries});
        // Runs of the first release lack these keys, and should not differ for that.
        model
            .max_tokens
            .iter()
            .for_each(|limit| settings["max_tokens"] = json!(limit));
        model
            .reasoning_effort
            .iter()
            .for_each(|effort| settings["reasoning_effort"] = json!(effort));
        Self {
            tomc: env!("CARGO_PKG_VERSION").to_owned(),
            rules: digest(rules.concat()),
            corpus: digest(
                outcomes
                    .iter()
                    .map(|outcome| outcome.item.as_str())
                    .collect::<String>(),
            ),
            model: json!(
                model
                    .model
                    .as_ref()
                    .map(|name| json!({"name": name, "base_url": model.base_url}))
            ),
            settings,
            budgets: json!({"max_calls": max_calls, "max_cost": max_cost, "price_in": price_in, "price_out": price_out}),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedRun {
    format: String,
    version: u64,
    manifest: Manifest,
    outcomes: Vec<Outcome>,
}

impl SavedRun {
    pub fn new(manifest: Manifest, outcomes: Vec<Outcome>) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            manifest,
            outcomes,
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let run: Json = serde_json::from_slice(&std::fs::read(path)?).unwrap_or_default();
            match run["version"].as_u64().filter(|_| run["format"] == FORMAT) {
                Some(VERSION) => Ok(serde_json::from_value(run)?),
                Some(version) => bail!("its format, version {version}, needs a newer tomc"),
                None => bail!("it is not a run that `tomc eval --save` wrote"),
            }
        };
        read().with_context(|| format!("cannot open {}", path.display()))
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub id: Id,
    pub before: Trial,
    pub after: Trial,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub effect: Difference,
    /// The parts of the manifests that are not the same.
    pub differs_in: Vec<String>,
    /// Items that only one run has.
    pub unpaired: usize,
    /// Items for which one run has not sent a request. They are left out too.
    pub unsent: usize,
    pub changed: Vec<Change>,
}

/// Items are paired by their content, so their ids and their order do not matter.
pub fn compare(a: &SavedRun, b: &SavedRun) -> Result<Comparison> {
    let mut waiting: FxHashMap<&str, VecDeque<&Outcome>> = FxHashMap::default();
    b.outcomes
        .iter()
        .for_each(|outcome| waiting.entry(&outcome.item).or_default().push_back(outcome));
    let (mut pairs, mut changed, mut paired) = (Pairs::default(), Vec::new(), 0);
    let mut unsent = 0;
    for before in &a.outcomes {
        let Some(after) = waiting
            .get_mut(before.item.as_str())
            .and_then(VecDeque::pop_front)
        else {
            continue;
        };
        paired += 1;
        pairs.add(
            before.group,
            before.trial.comparable(),
            after.trial.comparable(),
        );
        if before.trial.unsent || after.trial.unsent {
            unsent += 1;
            continue;
        }
        if (before.trial.status, &before.trial.choice) != (after.trial.status, &after.trial.choice)
        {
            changed.push(Change {
                id: before.id.clone(),
                before: before.trial.clone(),
                after: after.trial.clone(),
            });
        }
    }
    let [first, second] = [a, b].map(|run| json!(run.manifest));
    let differs_in = first
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(part, value)| second[part] != **value)
        .map(|(part, _)| part.clone());
    let effect = pairs
        .difference()
        .context("the two runs share no labelled item")?;
    Ok(Comparison {
        effect,
        differs_in: differs_in.collect(),
        unpaired: a.outcomes.len() + b.outcomes.len() - 2 * paired,
        unsent,
        changed,
    })
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            effect,
            differs_in,
            unpaired,
            unsent,
            changed,
        } = self;
        let row = [
            vec![
                effect.items.to_string(),
                share(Some(effect.accuracy_before)),
                share(Some(effect.accuracy_after)),
            ],
            effect.cells(),
        ];
        writeln!(
            out,
            "{}",
            table(
                &[&["items", "A", "B"][..], &Difference::HEADER].concat(),
                0,
                [row.concat()]
            )
        )?;
        writeln!(
            out,
            "The runs differ in: {}.",
            if differs_in.is_empty() {
                "nothing".to_owned()
            } else {
                differs_in.join(", ")
            }
        )?;
        writeln!(
            out,
            "{} changed, and only one run has {unpaired}.",
            counted(changed.len(), "item")
        )?;
        if *unsent > 0 {
            writeln!(
                out,
                "Left out: {} that one run did not send to the model.",
                counted(*unsent, "item")
            )?;
        }
        let cell = |trial: &Trial| {
            let mark = trial
                .strictly_right()
                .map_or("", |right| if right { "right" } else { "wrong" });
            format!(
                "{mark} ({}) {}",
                json!(trial.status).as_str().unwrap_or_default(),
                excerpt(trial.choice.as_deref().unwrap_or_default())
            )
        };
        let rows = changed.iter().take(MOST_CHANGES_PRINTED).map(|change| {
            vec![
                change.id.to_string(),
                cell(&change.before),
                cell(&change.after),
            ]
        });
        if !changed.is_empty() {
            write!(out, "\n{}", table(&["item", "A", "B"], 3, rows))?;
        }
        if changed.len() > MOST_CHANGES_PRINTED {
            writeln!(out, "… `--json` lists them all.")?;
        }
        Ok(())
    }
}

/// The items that an edit has made right, and those that were right before it.
#[derive(Debug, Serialize)]
pub struct SinceLastRun {
    fixed: Vec<Id>,
    broken: Vec<Id>,
}

impl From<Comparison> for SinceLastRun {
    fn from(Comparison { changed, .. }: Comparison) -> Self {
        let is_right = |trial: &Trial| trial.strictly_right() == Some(true);
        let [fixed, broken] = [(false, true), (true, false)].map(|wanted| {
            let fitting = changed
                .iter()
                .filter(|change| (is_right(&change.before), is_right(&change.after)) == wanted);
            fitting.map(|change| change.id.clone()).collect()
        });
        Self { fixed, broken }
    }
}

impl fmt::Display for SinceLastRun {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "\nsince the last run: {} fixed, {} broken",
            self.fixed.len(),
            self.broken.len()
        )?;
        for (title, ids) in [("fixed", &self.fixed), ("broken", &self.broken)] {
            let shown: Vec<_> = ids
                .iter()
                .take(MOST_CHANGES_PRINTED)
                .map(|id| excerpt(&id.to_string()))
                .collect();
            if !shown.is_empty() {
                writeln!(
                    out,
                    "  {title}: {}{}",
                    shown.join(", "),
                    if shown.len() < ids.len() { ", …" } else { "" }
                )?;
            }
        }
        Ok(())
    }
}
