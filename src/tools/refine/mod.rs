//! Lets a builder revise a pack from a few items, and keeps what holds on items that it never saw.
//!
//! In each round, [`task`] briefs the [`builder`], the [`gate`] judges its pack, and [`record`] freezes the result.

mod builder;
mod command;
mod gate;
mod margins;
mod record;
mod reply;
mod report;
mod task;

use super::pack;
pub use super::pack::Pack;
pub use builder::Builder;
pub use gate::Part;
pub use record::Store;

use crate::interpreter::Executable;
use crate::model::consult::Model;
use crate::tools::measure::outcome::Outcome;
use crate::tools::report::share;
use anyhow::{Result, anyhow, bail};
use builder::Revision;
use gate::Comparison;
use record::{Cost, Ending, Round};
use report::{RefineReport, Repeat};
use std::io::Write;
use std::time::Instant;
use task::Task;

const MOST_REPAIRS: usize = 10;

pub struct Run<'a> {
    pub start: Pack,
    /// The builder sees the first part, the gate the second, and the third is scored once at the end.
    pub parts: [Part; 3],
    pub builder: Builder,
    pub target: Option<&'a Model>,
    pub store: Store,
    pub rounds: usize,
    pub precision: f64,
    pub seed: u64,
    pub threads: usize,
}

struct Scored {
    pack: Pack,
    program: Executable,
    seen: Vec<Outcome>,
    gate: Vec<Outcome>,
}

/// What the builder came to in one round.
#[derive(Default)]
struct Draft {
    pack: Pack,
    program: Option<Executable>,
    /// Why there is no program.
    verdict: String,
    limit: Option<&'static str>,
    repairs: usize,
    cost: Cost,
    /// What it was told and what it said, as files of the snapshot.
    transcript: Vec<(String, String)>,
}

impl Run<'_> {
    pub fn refine(&self, repeats: usize) -> Result<RefineReport> {
        let first = self.score_sound(self.start.clone())?;
        Ok(RefineReport::new(
            (1..=repeats)
                .map(|repeat| self.repeat(repeat, &first))
                .collect::<Result<_>>()?,
        ))
    }

    fn outcomes(&self, program: &Executable, part: usize) -> Result<Vec<Outcome>> {
        gate::outcomes(program, self.target, &self.parts[part].items, self.threads)
    }

    fn score(&self, pack: Pack, program: Executable) -> Result<Scored> {
        Ok(Scored {
            seen: self.outcomes(&program, 0)?,
            gate: self.outcomes(&program, 1)?,
            pack,
            program,
        })
    }

    fn score_sound(&self, pack: Pack) -> Result<Scored> {
        let program = pack
            .build()?
            .map_err(|problem| anyhow!("the rules must pass their tests first:\n{problem}"))?;
        self.score(pack, program)
    }

    fn repeat(&self, repeat: usize, first: &Scored) -> Result<Repeat> {
        let (mut rounds, end) = (self.store.rounds(repeat)?, self.store.ending_folder(repeat));
        let rules = end.join(pack::FOLDER);
        if let Some(ending) = record::read(&end)? {
            return Ok(Repeat {
                rounds,
                ending,
                rules,
            });
        }
        let kept = rounds
            .iter()
            .rfind(|round| round.kept)
            .map(|kept| self.store.round_folder(repeat, kept.round));
        let mut best = kept
            .map(|kept| self.score_sound(Pack::read_folder(&kept.join(pack::FOLDER))?))
            .transpose()?;
        let mut stopped = None;
        while rounds.len() < self.rounds && stopped.is_none() {
            let (current, started) = (best.as_ref().unwrap_or(first), Instant::now());
            let mut draft = self.draft(repeat, current, &rounds)?;
            stopped = draft.limit;
            if draft.transcript.is_empty() {
                break;
            }
            let (mut round, candidate) = self.judge(rounds.len() + 1, current, &mut draft)?;
            // Nothing is frozen, so that the round is tried again once the builder is mended.
            if !round.is_delivered() && !rounds.iter().any(Round::is_delivered) {
                bail!("{}; the same command tries again", round.verdict);
            }
            round.cost.seconds = started.elapsed().as_secs_f64();
            draft
                .transcript
                .push(("change.diff".into(), current.pack.diff(&draft.pack)));
            record::freeze(
                &self.store.round_folder(repeat, round.round),
                &round,
                &draft.pack,
                &draft.transcript,
            )?;
            drop(writeln!(std::io::stderr(), "round {}", round.summary()));
            best = candidate.filter(|_| round.kept).or(best);
            rounds.push(round);
        }
        let last = best.as_ref().unwrap_or(first);
        let ending = Ending {
            stopped: stopped.map(str::to_owned),
            seen: Comparison::new(&self.parts[0], &first.seen, &last.seen),
            gate: Comparison::new(&self.parts[1], &first.gate, &last.gate),
            test: Comparison::new(
                &self.parts[2],
                &self.outcomes(&first.program, 2)?,
                &self.outcomes(&last.program, 2)?,
            ),
        };
        record::freeze(
            &end,
            &ending,
            &last.pack,
            &[("change.diff".into(), first.pack.diff(&last.pack))],
        )?;
        Ok(Repeat {
            rounds,
            ending,
            rules,
        })
    }

    /// The last revision that was judged, if it was refused. The builder goes on from there, and loses no work.
    fn refused(&self, repeat: usize, earlier: &[Round]) -> Result<Option<Scored>> {
        let judged = earlier.iter().rfind(|round| round.gate.is_some());
        let Some(round) = judged.filter(|round| !round.kept) else {
            return Ok(None);
        };
        let folder = self.store.round_folder(repeat, round.round);
        let pack = Pack::read_folder(&folder.join(pack::FOLDER))?;
        self.score_sound(pack).map(Some)
    }

    /// Asks the builder until its pack compiles and passes its tests.
    fn draft(&self, repeat: usize, current: &Scored, earlier: &[Round]) -> Result<Draft> {
        let seen = &self.parts[0];
        let refused = self.refused(repeat, earlier)?;
        let start = refused.as_ref().unwrap_or(current);
        let digest = &task::digest(&start.program, seen, &start.seen, self.seed);
        let history: Vec<_> = earlier.iter().map(Round::summary).collect();
        let mut draft = Draft {
            pack: start.pack.clone(),
            ..Draft::default()
        };
        let mut problem = None;
        let in_folder = matches!(self.builder, Builder::Command { .. });
        for repairs in 0..=MOST_REPAIRS {
            let (files, reference) = (&draft.pack, task::REFERENCE);
            let task = Task {
                in_folder,
                reference,
                files,
                digest,
                history: &history,
                precision: self.precision,
                was_refused: refused.is_some(),
                problem: problem.take(),
            }
            .text();
            let seed = ((repeat - 1) * self.rounds + earlier.len()) * (MOST_REPAIRS + 1) + repairs;
            let attempt = self
                .builder
                .revise(&task, &draft.pack, &seen.items, seed as u64)?;
            if let Revision::Withheld(limit) = attempt.revision {
                return Ok(Draft {
                    limit: Some(limit),
                    verdict: "refused: no budget is left to repair it".into(),
                    ..draft
                });
            }
            draft.repairs = repairs;
            draft.cost.builder += attempt.usage;
            draft.transcript.extend([
                (format!("task-{repairs}.md"), task),
                (format!("reply-{repairs}.md"), attempt.said),
            ]);
            let fault = match attempt.revision {
                // Nothing is frozen, so that the round is tried again once the server is mended.
                Revision::Failed(why) if !in_folder && repairs == 0 => {
                    bail!("the builder gave no reply: {why}")
                }
                Revision::Failed(why) => {
                    return Ok(Draft {
                        verdict: format!("{}: {why}", record::FAILED),
                        ..draft
                    });
                }
                Revision::Pack(pack) if pack.0.is_empty() => {
                    return Ok(Draft {
                        verdict: format!("{}: it wrote no rule file", record::FAILED),
                        ..draft
                    });
                }
                Revision::Pack(pack) if pack == start.pack => {
                    return Ok(Draft {
                        pack,
                        verdict: "the builder changed nothing".into(),
                        ..draft
                    });
                }
                Revision::Pack(pack) => match pack.build()? {
                    Ok(program) => {
                        return Ok(Draft {
                            pack,
                            program: Some(program),
                            ..draft
                        });
                    }
                    Err(fault) => {
                        draft.pack = pack;
                        fault
                    }
                },
                Revision::Unusable(fault) => fault,
                Revision::Withheld(_) => unreachable!("it ended the round above"),
            };
            problem = Some(task::shorten(&fault));
        }
        Ok(Draft {
            verdict: format!("refused: it is still broken after {MOST_REPAIRS} repairs"),
            ..draft
        })
    }

    fn judge(
        &self,
        number: usize,
        current: &Scored,
        draft: &mut Draft,
    ) -> Result<(Round, Option<Scored>)> {
        let (verdict, repairs, cost) = (draft.verdict.clone(), draft.repairs, draft.cost.clone());
        let mut round = Round {
            round: number,
            kept: false,
            verdict,
            figures: None,
            repairs,
            seen: None,
            gate: None,
            cost,
        };
        let Some(program) = draft.program.take() else {
            return Ok((round, None));
        };
        let [seen, gate, _] = &self.parts;
        let mut candidate = self.score(draft.pack.clone(), program)?;
        let outcomes = candidate.seen.iter().chain(&candidate.gate);
        outcomes.for_each(|outcome| round.cost.target += outcome.trial.usage);
        let mut kept = "kept".to_owned();
        if let Some((margin, widened)) = self.widened(current, &candidate)? {
            (draft.pack, candidate) = (widened.pack.clone(), widened);
            kept = format!("kept, with its margin raised to {margin}");
        }
        let comparison = Comparison::new(gate, &current.gate, &candidate.gate);
        let objection = comparison.objection(self.precision).or_else(|| {
            let adds = |part: &Part| {
                gate::adds_fuzz_finding(
                    &current.program,
                    &candidate.program,
                    &part.items,
                    self.seed,
                )
            };
            (adds(seen) || adds(gate)).then_some("it adds a fuzz finding")
        });
        let [low, high] = comparison.gain.interval;
        round.figures = Some(format!(
            "On unseen items it gains {:+.3} ({low:+.3} to {high:+.3}), with a precision of {} where {:.3} is needed: {}.",
            comparison.gain.difference,
            share(comparison.after.precision),
            comparison.floor(self.precision),
            gate.figures(&candidate.gate)
        ));
        round.seen = Some(Comparison::new(seen, &current.seen, &candidate.seen));
        (round.gate, round.kept) = (Some(comparison), objection.is_none());
        round.verdict = objection.map_or(kept, |objection| format!("refused: {objection}"));
        Ok((round, Some(candidate)))
    }

    /// A candidate that lacks only precision, with a margin at which it passes.
    fn widened(&self, current: &Scored, candidate: &Scored) -> Result<Option<(f64, Scored)>> {
        let compare = |it: &Scored| Comparison::new(&self.parts[1], &current.gate, &it.gate);
        let comparison = compare(candidate);
        let floor = comparison.floor(self.precision);
        let margin = margins::needed(&self.parts[1], &candidate.gate, floor);
        let is_imprecise = comparison.objection(self.precision) == Some(gate::IMPRECISE);
        let Some(margin) = margin.filter(|_| is_imprecise) else {
            return Ok(None);
        };
        let pack = margins::widen(&candidate.pack, margin);
        // The pack's own tests may expect an answer that the margin holds back.
        let Ok(program) = pack.build()? else {
            return Ok(None);
        };
        let widened = self.score(pack, program)?;
        let passes = compare(&widened).objection(self.precision).is_none();
        Ok(passes.then_some((margin, widened)))
    }
}
