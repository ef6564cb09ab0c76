//! Nested beliefs against a naive model, in which each agent rewrites the history into the one that it takes for true.

use crate::support::{seeded, solve};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

const RULES: &str = r#"tom 1;
route beliefs;
mark story {
  moved(key(thing), key(box), keys(seen), keys(secret), keys(missed))
    <- thing:Word "to" box:Word "seen" (seen:Capital)* "secret" (secret:Capital)* "missed" (missed:Capital)*;
  told(key(thing), key(box), keys(prefix), keys(among))
    <- thing:Word "said" box:Word "for" (prefix:Capital)+ "among" (among:Capital)*;
}
mark question { asks(key(thing), keys(chain)) <- thing:Word "for" (chain:Capital)*; }
belief place(thing) {
  on moved(thing, box, seen, secret, missed) is box {
    seen by each(seen);
    secretly seen by each(secret);
    missed by each(missed);
  }
  on told(thing, box, prefix, among) is box { reaches prefix then among; }
}
decide { answer believes(chain, place(thing)) if asks(thing, chain); }
"#;

type Agent = &'static str;
const AGENTS: &[Agent] = &["Ann", "Bob", "Cyd", "Dee"];
const THINGS: &[&str] = &["Ball", "Coin"];

#[derive(Clone, Debug)]
enum Event {
    Move {
        seen: Vec<Agent>,
        secret: Vec<Agent>,
        missed: Vec<Agent>,
    },
    /// It is fact only in the mind that `inside` leads to, where it is common knowledge of `among`.
    Claim {
        inside: Vec<Agent>,
        among: Vec<Agent>,
    },
}

impl Event {
    /// The event as an agent takes it to have been, if the agent knows of it.
    fn in_mind_of(&self, agent: Agent) -> Option<Self> {
        match self {
            Self::Move {
                seen,
                secret,
                missed,
            } => {
                let noticed =
                    (seen.contains(&agent) || secret.contains(&agent)) && !missed.contains(&agent);
                noticed.then(|| Self::Move {
                    seen: seen.clone(),
                    secret: Vec::new(),
                    missed: Vec::new(),
                })
            }
            Self::Claim { inside, among } => match inside.split_first() {
                Some((first, rest)) => (*first == agent).then(|| Self::Claim {
                    inside: rest.to_vec(),
                    among: among.clone(),
                }),
                None => among.contains(&agent).then(|| self.clone()),
            },
        }
    }

    fn is_fact(&self) -> bool {
        !matches!(self, Self::Claim { inside, .. } if !inside.is_empty())
    }

    fn sentence(&self, thing: &str, place: usize) -> String {
        match self {
            Self::Move {
                seen,
                secret,
                missed,
            } => {
                let [seen, secret, missed] = [seen, secret, missed].map(|agents| agents.join(" "));
                format!("{thing} to box{place} seen {seen} secret {secret} missed {missed}.\n")
            }
            Self::Claim { inside, among } => {
                format!(
                    "{thing} said box{place} for {} among {}.\n",
                    inside.join(" "),
                    among.join(" ")
                )
            }
        }
    }
}

/// Each event has a box of its own, so the answer tells which event it came from.
fn believed(story: &[(&str, Event)], thing: &str, chain: &[Agent]) -> Option<String> {
    let events = story
        .iter()
        .enumerate()
        .filter(|(_, (about, _))| *about == thing);
    let mut history: Vec<_> = events
        .map(|(place, (_, event))| (place, event.clone()))
        .collect();
    for agent in without_repeats(chain.to_vec()) {
        history = history
            .iter()
            .filter_map(|(place, event)| Some((*place, event.in_mind_of(agent)?)))
            .collect();
    }
    history
        .iter()
        .rfind(|(_, event)| event.is_fact())
        .map(|(place, _)| format!("box{place}"))
}

fn without_repeats(mut chain: Vec<Agent>) -> Vec<Agent> {
    chain.dedup();
    chain
}

fn event() -> impl Strategy<Value = Event> {
    let some = |most| subsequence(AGENTS, 0..=most);
    prop_oneof![
        3 => (subsequence(AGENTS, 1..=4), some(2), some(1))
            .prop_map(|(seen, secret, missed)| Event::Move { seen, secret, missed }),
        2 => (vec(select(AGENTS), 1..=3), some(3))
            .prop_map(|(inside, among)| Event::Claim { inside: without_repeats(inside), among }),
    ]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn beliefs_agree_with_possible_histories(
        story in vec((select(THINGS), event()), 1..14),
        questions in vec((select(THINGS), vec(select(AGENTS), 0..=6)), 80),
    ) {
        let text: String = story.iter().enumerate().map(|(place, (thing, event))| event.sentence(thing, place)).collect();
        let item = |(thing, chain): &(&str, Vec<Agent>)| {
            json!({"story": text, "question": format!("{thing} for {}?", chain.join(" "))})
        };
        let results = solve(RULES, &questions.iter().map(item).collect::<Vec<_>>()).exits(0).lines();
        prop_assert_eq!(results.len(), questions.len());
        for ((thing, chain), result) in questions.iter().zip(results) {
            let expected = json!(believed(&story, thing, chain));
            prop_assert_eq!(&result["answer"], &expected, "{} for {:?} in\n{}", thing, chain, text);
        }
    }
}
