//! What a run of `refine` comes to.

use super::gate::{Comparison, Score};
use super::record::{Ending, Round};
use crate::tools::measure::statistics::Difference;
use crate::tools::report::{counted, share, table};
use serde::Serialize;
use std::fmt;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Repeat {
    pub rounds: Vec<Round>,
    #[serde(flatten)]
    pub ending: Ending,
    pub rules: PathBuf,
}

#[derive(Serialize)]
pub struct Spread {
    pub least: f64,
    pub mean: f64,
    pub most: f64,
}

#[derive(Serialize)]
pub struct RefineReport {
    pub repeats: Vec<Repeat>,
    /// Over the repeats.
    pub test_gain: Spread,
    /// The pack that did best at the gate. `None` if no revision was kept.
    pub rules: Option<PathBuf>,
}

impl RefineReport {
    pub fn new(repeats: Vec<Repeat>) -> Self {
        let gains = || {
            repeats
                .iter()
                .map(|repeat| repeat.ending.test.gain.difference)
        };
        let test_gain = Spread {
            least: gains().fold(f64::INFINITY, f64::min),
            mean: gains().sum::<f64>() / repeats.len() as f64,
            most: gains().fold(f64::NEG_INFINITY, f64::max),
        };
        let improved = repeats
            .iter()
            .rev()
            .filter(|repeat| repeat.rounds.iter().any(|round| round.kept));
        let best = improved.max_by(|a, b| {
            a.ending
                .gate
                .gain
                .difference
                .total_cmp(&b.ending.gate.gain.difference)
        });
        Self {
            rules: best.map(|repeat| repeat.rules.clone()),
            test_gain,
            repeats,
        }
    }

    /// Whether there was a revision to judge, and none was kept.
    pub fn only_refused(&self) -> bool {
        let mut rounds = self.repeats.iter().flat_map(|repeat| &repeat.rounds);
        self.rules.is_none() && rounds.any(|round| round.verdict.starts_with("refused"))
    }
}

impl Repeat {
    /// Each judged revision, by how much it offloads. A refused one may suit someone who wants less precision.
    fn write_curve(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let revisions = self.rounds.iter().filter_map(|round| {
            let fate = if round.kept { "kept" } else { "refused" };
            Some((
                format!("round {}, {fate}", round.round),
                &round.gate.as_ref()?.after,
            ))
        });
        let mut points: Vec<_> = revisions.collect();
        if points.is_empty() {
            return Ok(());
        }
        points.push(("the start".to_owned(), &self.ending.gate.before));
        let offloaded = |score: &Score| score.determinism.unwrap_or_default();
        points.sort_by(|a, b| offloaded(a.1).total_cmp(&offloaded(b.1)));
        let rows = points.into_iter().map(|(name, score)| {
            let figures = [score.determinism, score.precision, score.accuracy].map(share);
            [name].into_iter().chain(figures).collect()
        });
        let header = ["at the gate", "determinism", "precision", "accuracy"];
        writeln!(out, "{}", table(&header, 1, rows))
    }
}

impl fmt::Display for Repeat {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let gain = |scores: &Option<Comparison>| {
            scores
                .as_ref()
                .map_or("-".into(), |it| it.gain.cells().remove(0))
        };
        let rounds = self.rounds.iter().map(
            |Round {
                 round,
                 verdict,
                 repairs,
                 seen,
                 gate,
                 cost,
                 ..
             }| {
                let tokens = cost.builder.tokens_in + cost.builder.tokens_out;
                let figures = [
                    repairs.to_string(),
                    gain(seen),
                    gain(gate),
                    tokens.to_string(),
                ];
                [round.to_string(), verdict.clone()]
                    .into_iter()
                    .chain(figures)
                    .collect()
            },
        );
        writeln!(
            out,
            "{}",
            table(
                &[
                    "round",
                    "verdict",
                    "repairs",
                    "seen",
                    "gate",
                    "builder tokens"
                ],
                2,
                rounds
            )
        )?;
        self.write_curve(out)?;
        let Ending {
            stopped,
            seen,
            gate,
            test,
        } = &self.ending;
        stopped
            .iter()
            .try_for_each(|limit| writeln!(out, "stopped early: for the builder, {limit}\n"))?;
        let parts = [("seen", seen), ("gate", gate), ("test", test)].map(
            |(
                name,
                Comparison {
                    before,
                    after,
                    gain,
                },
            )| {
                let scores = [before.accuracy, after.accuracy, after.precision].map(share);
                [name.to_owned(), gain.items.to_string()]
                    .into_iter()
                    .chain(scores)
                    .chain(gain.cells())
                    .collect()
            },
        );
        let header = [
            &["part", "items", "before", "after", "precision"][..],
            &Difference::HEADER,
        ]
        .concat();
        writeln!(out, "{}", table(&header, 1, parts))
    }
}

impl fmt::Display for RefineReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let [only] = &self.repeats[..] {
            only.fmt(out)?;
        } else {
            (1..)
                .zip(&self.repeats)
                .try_for_each(|(number, repeat)| write!(out, "repeat {number}\n\n{repeat}"))?;
            let (Spread { least, mean, most }, repeats) =
                (&self.test_gain, counted(self.repeats.len(), "repeat"));
            writeln!(
                out,
                "test gain over {repeats}: {mean:+.3} on average, from {least:+.3} to {most:+.3}"
            )?;
        }
        match &self.rules {
            Some(folder) => writeln!(out, "the refined pack is in {}", folder.display()),
            None => writeln!(out, "no revision was kept, so the pack stays as it was"),
        }
    }
}
