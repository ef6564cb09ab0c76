//! What is asked about one unresolved item: first the facts that its route's `ask` blocks want, after which the rules
//! go on, and if that is not enough, the answer itself.

use super::client::{Client, Failure, Fatal};
use super::endpoint::Endpoint;
use super::messages::{Finish, Message, Reply, Request};
use super::prompts;
use super::reply::{self, Invalid};
use crate::corpus::{Id, Item};
use crate::engine::Fault;
use crate::engine::Solver;
use crate::engine::Verdict;
use crate::engine::tables::{Ask, Fallback, Tables};
use crate::engine::value::Value;
use crate::stream::{ResultLine, Solved, Status, Usage, json_line};
use serde::Serialize;
use std::io::Write;
use std::sync::{Arc, Mutex};

/// How often a reply that is no answer is asked for again.
const REPAIRS: usize = 2;
/// An item that needs more `ask` questions than these gets the fallback instead.
const MOST_QUESTIONS: usize = 8;
const MOST_CHOICES: usize = 200;
const MOST_FACTS: usize = 200;
const LONGEST_QUOTE: usize = 200;

/// What can be switched off, to measure its worth.
#[derive(Clone, Copy)]
pub struct Techniques {
    pub ask: bool,
    /// The route's own prompt, with its facts and the options still standing.
    pub prompt: bool,
    pub constraint: bool,
    pub repair: bool,
}

impl Default for Techniques {
    fn default() -> Self {
        Self {
            ask: true,
            prompt: true,
            constraint: true,
            repair: true,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    pub messages: Vec<Message>,
    pub reply: String,
    /// What the reply was taken for, or why it was refused.
    pub verdict: String,
}

#[derive(Debug)]
pub enum Conclusion {
    Answer(String),
    Unresolved(String),
    /// A request was not sent, for the budget or for want of a cached reply.
    Unsent(&'static str),
    Error(String),
}

/// What it took to ask about one item.
#[derive(Debug, Default)]
pub struct Record {
    pub usage: Usage,
    /// How many first replies were no answer, and how many of those a retry repaired.
    pub invalid: usize,
    pub repaired: usize,
    pub exchanges: Vec<Exchange>,
    /// The verdict of the rules, if they have answered with the facts that the model gave.
    pub resumed: Option<Verdict>,
}

#[derive(Debug)]
pub struct Consulted {
    pub conclusion: Conclusion,
    pub record: Record,
}

/// The result of an item about which the model may have been asked.
pub fn result_line<'a>(
    solved: &'a Solved,
    consulted: &'a Option<Consulted>,
    tables: &'a Tables,
) -> ResultLine<'a> {
    let mut line = ResultLine::new(solved, tables);
    consulted
        .iter()
        .for_each(|consulted| consulted.amend(&mut line));
    line
}

impl Consulted {
    pub fn amend<'a>(&'a self, line: &mut ResultLine<'a>) {
        line.usage = Some(self.record.usage);
        let mut add_reason = |why: &str| {
            line.reason = Some(format!(
                "{}; {why}",
                line.reason.as_deref().unwrap_or_default()
            ))
        };
        match &self.conclusion {
            Conclusion::Answer(answer) => {
                (line.status, line.answer, line.guess, line.margin) =
                    (Status::Model, Some(answer.as_str()), None, None)
            }
            Conclusion::Unresolved(why) => add_reason(why),
            Conclusion::Unsent(why) => add_reason(why),
            Conclusion::Error(why) => {
                (line.status, line.guess, line.reason) = (Status::Error, None, Some(why.clone()))
            }
        }
    }
}

/// Gives the reply to a chat, or says why there is none.
pub type Function = Arc<dyn Fn(&[Message]) -> Result<String, String> + Send + Sync>;

pub enum Target {
    Server(Box<Client>),
    #[allow(dead_code, reason = "a compiled solver has no use for it")]
    Function(Function),
}

impl Target {
    fn complete(&self, request: &Request, may_grow: bool) -> Result<Reply, Failure> {
        match self {
            Self::Server(client) => client.complete(request, may_grow),
            Self::Function(function) => Ok(Reply {
                content: function(&request.messages).map_err(Failure::Failed)?,
                ..Reply::default()
            }),
        }
    }
}

pub struct Model {
    target: Target,
    /// These go before what the rules set.
    pub(super) max_tokens: Option<u64>,
    pub(super) reasoning_effort: Option<String>,
    trace: Option<Mutex<std::fs::File>>,
}

struct Session<'a> {
    model: &'a Model,
    item: &'a Item,
    techniques: Techniques,
    record: Record,
}

/// An answer, or why the model gave none.
type Answered<T> = Result<Result<T, String>, Failure>;

/// `None` where the rules have too much work, which leaves the item to the model alone.
fn within_limits<T>(derived: Result<T, Fault>) -> Result<Option<T>, Failure> {
    match derived {
        Err(fault) if !fault.is_work_limit() => Err(Failure::Failed(fault.to_string())),
        derived => Ok(derived.ok()),
    }
}

impl Model {
    pub fn new(target: Target, trace: Option<std::fs::File>) -> Self {
        Self {
            target,
            max_tokens: None,
            reasoning_effort: None,
            trace: trace.map(Mutex::new),
        }
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.target {
            Target::Server(client) => Some(&client.endpoint),
            Target::Function(_) => None,
        }
    }

    /// `None` unless the rules left the item unresolved. The solver must still hold it.
    pub fn settle(
        &self,
        solver: &mut Solver,
        solved: &Solved,
        techniques: Techniques,
    ) -> Result<Option<Consulted>, Fatal> {
        let unresolved = solved
            .as_ref()
            .ok()
            .filter(|(_, verdict)| verdict.reason.is_some());
        unresolved
            .map(|(item, verdict)| {
                self.session(item, techniques, |session| {
                    session.resolve(solver, verdict.clone())
                })
            })
            .transpose()
    }

    /// The model on its own: the default prompt, and no help from any rule.
    pub fn alone(&self, item: &Item) -> Result<Consulted, Fatal> {
        let standing = vec![true; item.options.len()];
        self.session(item, Techniques::default(), |session| {
            // The scaffold's figures may not need the model at all, so they outlast a failing baseline.
            session
                .answer(&Fallback::default(), &standing, &[], "")
                .map_err(|failure| match failure {
                    Failure::GivenUp(Fatal(why)) => Failure::Failed(why),
                    failure => failure,
                })
        })
    }

    fn session(
        &self,
        item: &Item,
        techniques: Techniques,
        run: impl FnOnce(&mut Session) -> Answered<String>,
    ) -> Result<Consulted, Fatal> {
        let mut session = Session {
            model: self,
            item,
            techniques,
            record: Record::default(),
        };
        let conclusion = match run(&mut session) {
            Ok(Ok(answer)) => Conclusion::Answer(answer),
            Ok(Err(why)) => Conclusion::Unresolved(why),
            Err(Failure::Withheld(why)) => Conclusion::Unsent(why),
            Err(Failure::Failed(why) | Failure::Rejected(why)) => Conclusion::Error(why),
            Err(Failure::Fatal(fatal) | Failure::GivenUp(fatal)) => return Err(fatal),
        };
        Ok(Consulted {
            conclusion,
            record: session.record,
        })
    }

    fn trace(&self, id: &Id, exchange: &Exchange) -> Result<(), Failure> {
        let Exchange {
            messages,
            reply,
            verdict,
        } = exchange;
        let line = || {
            json_line(
                &serde_json::json!({"id": id, "messages": messages, "reply": reply, "verdict": verdict}),
            )
        };
        let written = self
            .trace
            .iter()
            .try_for_each(|file| file.lock().expect("no worker panics").write_all(&line()));
        written.map_err(|error| Failure::Fatal(Fatal(format!("cannot write the trace: {error}"))))
    }
}

impl Session<'_> {
    fn resolve(&mut self, solver: &mut Solver, mut verdict: Verdict) -> Answered<String> {
        let reason = verdict
            .reason
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let route = verdict.route.filter(|_| self.techniques.prompt);
        let route = route
            .map(|route| within_limits(solver.complete().map(|()| route)))
            .transpose()?;
        let Some(number) = route.flatten() else {
            return self.answer(
                &Fallback::default(),
                &vec![true; self.item.options.len()],
                &[],
                &reason,
            );
        };
        let route = &solver.tables().routes[number];
        // Taken before any question, so that the fallback rests on nothing that the model has said.
        let (facts, mut standing) = (
            shown_facts(&route.fallback, solver),
            verdict.standing.clone(),
        );
        if !standing.contains(&true) {
            standing.fill(true);
        }
        let mut asked = Vec::new();
        while self.techniques.ask && verdict.reason.is_some() {
            let wanted = route.asks.iter().flat_map(|ask| {
                solver
                    .facts(ask.requests)
                    .rows()
                    .map(move |keys| (ask, keys.to_vec()))
            });
            let pending: Vec<_> = wanted
                .filter(|(ask, keys)| !asked.contains(&(ask.result, keys.clone())))
                .take(MOST_QUESTIONS + 1)
                .collect();
            if pending.is_empty() || asked.len() + pending.len() > MOST_QUESTIONS {
                break;
            }
            for (ask, keys) in pending {
                let row = self.ask(ask, &keys, solver, &reason)?;
                row.into_iter().for_each(|row| solver.give(ask.result, row));
                asked.push((ask.result, keys));
            }
            let Some(resumed) = within_limits(solver.resume(number))? else {
                break;
            };
            verdict = resumed;
        }
        match verdict.answer() {
            Some(choice) => {
                self.record.resumed = Some(verdict.clone());
                Ok(Ok(choice.text(&self.item.options).to_owned()))
            }
            None => self.answer(&route.fallback, &standing, &facts, &reason),
        }
    }

    fn answer(
        &mut self,
        settings: &Fallback,
        standing: &[bool],
        facts: &[String],
        reason: &str,
    ) -> Answered<String> {
        let options = &self.item.options;
        let request = prompts::fallback(
            settings,
            &prompts::variables(self.item, standing, facts, reason),
        )?;
        self.vote(request, settings.samples, |text| match options.is_empty() {
            true => reply::free_answer(text),
            false => reply::choice(text, options).and_then(|place| {
                standing[place]
                    .then(|| options[place].clone())
                    .ok_or(Invalid::Eliminated)
            }),
        })
    }

    /// The row for an `ask`: its keys, and the fields that the model has filled in.
    fn ask(
        &mut self,
        ask: &Ask,
        keys: &[Value],
        solver: &mut Solver,
        reason: &str,
    ) -> Answered<Vec<Value>> {
        let facts = shown_facts(&ask.settings, solver);
        let mut variables = prompts::variables(
            self.item,
            &vec![true; self.item.options.len()],
            &facts,
            reason,
        );
        for ((name, kind), &key) in ask.keys.iter().zip(keys) {
            variables[name] = solver.readable(key, kind).into();
        }
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for field in &ask.fields {
            let offered = solver
                .facts(field.choices)
                .rows()
                .filter(|row| row.starts_with(keys))
                .map(|row| row[keys.len()]);
            let offered: Vec<_> = offered.take(MOST_CHOICES).collect();
            let choices: indexmap::IndexMap<_, _> = offered
                .into_iter()
                .map(|value| (solver.readable(value, &field.kind), value))
                .collect();
            if choices.is_empty() {
                return Ok(Err(format!(
                    "there is nothing to choose for {}",
                    field.name
                )));
            }
            fields.push((
                field.name.as_str(),
                choices.keys().cloned().collect::<Vec<_>>(),
            ));
            values.push(choices);
        }
        let read = |text: &str| {
            let record = reply::record(text)?;
            let chosen = fields.iter().map(|(name, choices)| {
                let given = record
                    .iter()
                    .flatten()
                    .find(|(given, _)| given.eq_ignore_ascii_case(name))
                    .map(|(_, value)| value.as_str());
                Ok(choices[reply::named(
                    given
                        .or((fields.len() == 1).then_some(text))
                        .ok_or(Invalid::Missing)?,
                    choices,
                )?]
                .clone())
            });
            chosen.collect::<Result<Vec<_>, _>>()
        };
        let chosen = self.vote(
            prompts::record(&ask.settings, &variables, &fields)?,
            ask.settings.samples,
            read,
        )?;
        Ok(chosen.map(|chosen| {
            keys.iter()
                .copied()
                .chain(
                    chosen
                        .iter()
                        .zip(&values)
                        .map(|(text, values)| values[text]),
                )
                .collect()
        }))
    }

    /// The reading that most samples agree on.
    fn vote<T: PartialEq + std::fmt::Debug>(
        &mut self,
        request: Request,
        samples: u64,
        read: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Answered<T> {
        let (mut votes, mut problem): (Vec<(T, usize)>, _) =
            (Vec::new(), "the model's samples tie".to_owned());
        for sample in 0..samples.max(1) {
            match self.converse(
                Request {
                    seed: (samples > 1).then_some(sample),
                    ..request.clone()
                },
                &read,
            )? {
                Ok(reading) => match votes.iter_mut().find(|(known, _)| *known == reading) {
                    Some((_, count)) => *count += 1,
                    None => votes.push((reading, 1)),
                },
                Err(invalid) if votes.is_empty() && sample + 1 >= samples => {
                    problem = match invalid {
                        Invalid::Refusal => format!("the model refused: {}", self.last_reply()),
                        invalid => format!("the model's reply was refused: {invalid}"),
                    }
                }
                Err(_) => {}
            }
        }
        votes.sort_by_key(|&(_, count)| count);
        let winner = votes
            .pop()
            .filter(|(_, best)| votes.last().is_none_or(|(_, second)| second < best));
        Ok(winner.map(|(reading, _)| reading).ok_or(problem))
    }

    fn last_reply(&self) -> String {
        let reply = self
            .record
            .exchanges
            .last()
            .map_or("", |exchange| &exchange.reply);
        reply.chars().take(LONGEST_QUOTE).collect()
    }

    /// Asks until a reply can be read, a bounded number of times.
    fn converse<T: std::fmt::Debug>(
        &mut self,
        mut request: Request,
        read: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Result<T, Invalid>, Failure> {
        request
            .response_format
            .take_if(|_| !self.techniques.constraint);
        request.max_tokens = self.model.max_tokens.unwrap_or(request.max_tokens);
        request
            .reasoning_effort
            .clone_from(&self.model.reasoning_effort);
        let (mut repairs, mut may_grow) = (0, self.model.max_tokens.is_none());
        loop {
            let reply = self.model.target.complete(&request, may_grow)?;
            self.record.usage += reply.usage();
            // A higher limit has not helped.
            may_grow &= !reply.truncated;
            let reading = match reply.finish {
                Some(Finish::Refused) => Err(Invalid::Refusal),
                // What a reply says before it is cut off may be what it was about to reject.
                _ if reply.truncated => Err(Invalid::Unfinished),
                _ => read(&reply.content),
            };
            let verdict = reading.as_ref().map_or_else(
                |invalid| format!("refused: {invalid}"),
                |reading| format!("accepted: {reading:?}"),
            );
            let exchange = Exchange {
                messages: request.messages.clone(),
                reply: reply.content.clone(),
                verdict,
            };
            self.model.trace(&self.item.id, &exchange)?;
            self.record.exchanges.push(exchange);
            self.record.invalid += usize::from(repairs == 0 && reading.is_err());
            self.record.repaired += usize::from(repairs > 0 && reading.is_ok());
            match reading {
                Err(invalid)
                    if self.techniques.repair
                        && repairs < REPAIRS
                        && invalid != Invalid::Refusal =>
                {
                    prompts::again(&mut request, &reply.content, &invalid.to_string())?
                }
                settled => return Ok(settled),
            }
            repairs += 1;
        }
    }
}

/// The facts of the relations that a prompt shows, as `name(a, b)`.
fn shown_facts(settings: &Fallback, solver: &mut Solver) -> Vec<String> {
    solver.refuel();
    let rows = settings.shown.iter().flat_map(|shown| {
        solver
            .facts(shown.relation)
            .rows()
            .map(move |row| (shown, row.to_vec()))
    });
    let rows: Vec<_> = rows.take(MOST_FACTS).collect();
    let facts = rows.into_iter().map(|(shown, row)| {
        let values = row.into_iter().zip(&shown.columns).skip(shown.first_column);
        let values: Vec<_> = values
            .map(|(value, kind)| solver.readable(value, kind))
            .collect();
        format!("{}({})", shown.name, values.join(", "))
    });
    facts.collect()
}
