//! Lets a builder revise a pack from a few items, and keeps what holds on items that it never saw.
//!
//! In each round, [`task`] briefs the [`builder`], the [`gate`] judges its pack, and [`record`] freezes the result.

mod builder;
mod gate;
mod pack;
mod record;
mod reply;
mod report;
mod task;

pub use builder::Builder;
pub use pack::Pack;
pub use record::Store;

use crate::corpus::Item;
use crate::interpreter::Executable;
use crate::model::consult::Model;
use crate::tools::measure::outcome::Outcome;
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
    pub parts: [Vec<Item>; 3],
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
        gate::outcomes(program, self.target, &self.parts[part], self.threads)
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
            drop(writeln!(
                std::io::stderr(),
                "round {}: {}",
                round.round,
                round.verdict
            ));
            best = candidate.filter(|_| round.kept).or(best);
            rounds.push(round);
        }
        let last = best.as_ref().unwrap_or(first);
        let ending = Ending {
            stopped: stopped.map(str::to_owned),
            seen: Comparison::new(&first.seen, &last.seen),
            gate: Comparison::new(&first.gate, &last.gate),
            test: Comparison::new(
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

    /// Asks the builder until its pack compiles and passes its tests.
    fn draft(&self, repeat: usize, current: &Scored, earlier: &[Round]) -> Result<Draft> {
        let seen = &self.parts[0];
        let digest = &task::digest(&current.program, seen, &current.seen, self.seed);
        let history: Vec<_> = earlier
            .iter()
            .map(|round| format!("Round {}: {}", round.round, round.verdict))
            .collect();
        let (mut draft, mut problem) = (
            Draft {
                pack: current.pack.clone(),
                ..Draft::default()
            },
            None,
        );
        let in_folder = matches!(self.builder, Builder::Command { .. });
        for repairs in 0..=MOST_REPAIRS {
            let (files, reference) = (&draft.pack, task::REFERENCE);
            let task = Task {
                in_folder,
                reference,
                files,
                digest,
                history: &history,
                problem: problem.take(),
            }
            .text();
            let seed = ((repeat - 1) * self.rounds + earlier.len()) * (MOST_REPAIRS + 1) + repairs;
            let attempt = self.builder.revise(&task, &draft.pack, seen, seed as u64)?;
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
                        verdict: format!("the builder failed: {why}"),
                        ..draft
                    });
                }
                Revision::Pack(pack) if pack == current.pack => {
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
            repairs,
            seen: None,
            gate: None,
            cost,
        };
        let Some(program) = draft.program.take() else {
            return Ok((round, None));
        };
        let candidate = self.score(draft.pack.clone(), program)?;
        candidate
            .seen
            .iter()
            .chain(&candidate.gate)
            .for_each(|outcome| round.cost.target += outcome.trial.usage);
        round.seen = Some(Comparison::new(&current.seen, &candidate.seen));
        let objection = round
            .gate
            .insert(Comparison::new(&current.gate, &candidate.gate))
            .objection(self.precision);
        let objection = objection.or_else(|| {
            let adds = |part: &Vec<_>| {
                gate::adds_fuzz_finding(&current.program, &candidate.program, part, self.seed)
            };
            self.parts[..2]
                .iter()
                .any(adds)
                .then_some("it adds a fuzz finding")
        });
        round.kept = objection.is_none();
        round.verdict =
            objection.map_or("kept".into(), |objection| format!("refused: {objection}"));
        Ok((round, Some(candidate)))
    }
}
