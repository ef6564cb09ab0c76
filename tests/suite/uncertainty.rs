//! Updates that may apply, against a naive model that enumerates every way in which they could fall.

use crate::support::{seeded, solve};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const RULES: &str = r#"tom 1;
route uncertainty;
pattern Audience = "seen" (seen:Capital)* "perhaps" (perhaps:Capital)* "secret" (secret:Capital)*
  "peeking" (peeking:Capital)* "missed" (missed:Capital)* "dozing" (dozing:Capital)*;
mark story {
  step(key(how), key(box), keys(seen), keys(perhaps), keys(secret), keys(peeking), keys(missed), keys(dozing))
    <- Start Word how:Word box:Word Audience;
}
mark question { asks(key(kind), key(when), keys(chain)) <- kind:Word "before" when:Word "for" (chain:Capital)*; }
moment @ s if asks(_, when, _), sentence @ s, key(first_token(s)) == when;
moment @ s if asks(_, "end", _), s == question;

belief place() {
  on step("surely", box, seen, perhaps, secret, peeking, missed, dozing), box != "anywhere", box != "nowhere" is box {
    seen by each(seen);
    maybe seen by each(perhaps);
    secretly seen by each(secret);
    maybe secretly seen by each(peeking);
    missed by each(missed);
    maybe missed by each(dozing);
  }
  maybe on step("possibly", box, seen, _, secret, _, missed, _), box != "anywhere", box != "nowhere" is box {
    seen by each(seen);
    secretly seen by each(secret);
    missed by each(missed);
  }
  maybe on step("possibly", "anywhere", seen, _, secret, _, missed, _) is _ {
    seen by each(seen);
    secretly seen by each(secret);
    missed by each(missed);
  }
}

state spot() in event order {
  on step("surely", box, _, _, _, _, _, _), box != "anywhere", box != "nowhere" set box;
  on step("surely", "nowhere", _, _, _, _, _, _) clear;
  maybe on step("possibly", box, _, _, _, _, _, _), box != "anywhere", box != "nowhere" set box;
  maybe on step("possibly", "anywhere", _, _, _, _, _, _) set _;
  maybe on step("possibly", "nowhere", _, _, _, _, _, _) clear;
}

decide {
  abstain "in doubt" at first_token(e) if asks("belief", _, chain), moment @ m, doubt(believes(chain, place()) before m) @ e;
  abstain "in doubt" at first_token(e) if asks("state", _, _), moment @ m, doubt(spot() before m) @ e;
  answer believes(chain, place()) before m if asks("belief", _, chain), moment @ m;
  answer spot() before m if asks("state", _, _), moment @ m;
}
"#;

type Agent = &'static str;
type Place = Option<&'static str>;
const AGENTS: &[Agent] = &["Ann", "Bob", "Cyd"];
const BOXES: &[&str] = &["jar", "tin"];

/// Who takes a part in an audience, and who may.
#[derive(Clone, Debug)]
struct Part {
    sure: Vec<Agent>,
    unsure: Vec<Agent>,
}

impl Part {
    fn possibilities(&self) -> Vec<Vec<Agent>> {
        let with = |ways: Vec<Vec<Agent>>, &agent| {
            ways.into_iter()
                .flat_map(|way| [[&way[..], &[agent]].concat(), way])
                .collect()
        };
        self.unsure.iter().fold(vec![self.sure.clone()], with)
    }
}

#[derive(Clone, Debug)]
struct Step {
    is_sure: bool,
    /// A box, "anywhere", or "nowhere", which clears the state and is no update of the belief.
    place: &'static str,
    seen: Part,
    secret: Part,
    missed: Part,
}

impl Step {
    fn sentence(&self, number: usize) -> String {
        let how = if self.is_sure { "surely" } else { "possibly" };
        let parts = [
            ("seen", "perhaps", &self.seen),
            ("secret", "peeking", &self.secret),
            ("missed", "dozing", &self.missed),
        ];
        let parts = parts.map(|(sure, unsure, part)| {
            format!(
                "{sure} {} {unsure} {}",
                part.sure.join(" "),
                part.unsure.join(" ")
            )
        });
        format!("Step{number} {how} {} {}.\n", self.place, parts.join(" "))
    }

    fn places(&self) -> Vec<Place> {
        match self.place {
            "anywhere" => BOXES.iter().copied().map(Some).collect(),
            "nowhere" => vec![None],
            place => vec![Some(place)],
        }
    }

    /// For each way in which the step could fall, whether it takes effect: in the state, or for a chain.
    fn effects(&self, chain: Option<&[Agent]>) -> Vec<bool> {
        let mut effects = if self.is_sure { vec![] } else { vec![false] };
        match chain {
            Some(_) if self.place == "nowhere" => effects.push(false),
            None | Some([]) => effects.push(true),
            Some([first, rest @ ..]) => {
                for seen in self.seen.possibilities() {
                    for secret in self.secret.possibilities() {
                        effects.extend(self.missed.possibilities().iter().map(|missed| {
                            let notices = (seen.contains(first) || secret.contains(first))
                                && !missed.contains(first);
                            notices && rest.iter().all(|agent| seen.contains(agent))
                        }));
                    }
                }
            }
        }
        effects
    }
}

/// The value in each of the possible worlds.
fn worlds(story: &[Step], chain: Option<&[Agent]>) -> BTreeSet<Place> {
    story.iter().fold(BTreeSet::from([None]), |earlier, step| {
        let outcomes = |&value: &Place| {
            step.effects(chain)
                .into_iter()
                .flat_map(move |applies| if applies { step.places() } else { vec![value] })
        };
        earlier.iter().flat_map(outcomes).collect()
    })
}

fn step() -> impl Strategy<Value = Step> {
    let part = |most| (subsequence(AGENTS, 0..=most), subsequence(AGENTS, 0..=1));
    let places = select(&["jar", "jar", "jar", "tin", "tin", "anywhere", "nowhere"][..]);
    (
        proptest::bool::weighted(0.7),
        places,
        part(3),
        part(1),
        part(1),
    )
        .prop_map(|(is_sure, place, seen, secret, missed)| {
            let is_sure = is_sure && place != "anywhere";
            let [seen, secret, missed] = [seen, secret, missed].map(|(sure, unsure)| Part {
                sure,
                unsure: if is_sure { unsure } else { vec![] },
            });
            Step {
                is_sure,
                place,
                seen,
                secret,
                missed,
            }
        })
}

/// The step that the reason quotes.
fn blamed(result: &Value) -> Option<usize> {
    let (_, rest) = result["reason"]
        .as_str()?
        .strip_prefix("in doubt")?
        .split_once("Step")?;
    rest.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .ok()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn a_value_is_given_where_every_possibility_agrees(
        story in vec(step(), 1..12),
        questions in vec((0..14usize, proptest::option::weighted(0.8, vec(select(AGENTS), 0..=3))), 60),
    ) {
        let text: String = story.iter().enumerate().map(|(number, step)| step.sentence(number)).collect();
        let item = |(until, chain): &(usize, Option<Vec<Agent>>)| {
            let when = if *until < story.len() { format!("step{until}") } else { "end".into() };
            let (kind, chain) = chain.as_ref().map_or(("state", String::new()), |chain| ("belief", chain.join(" ")));
            json!({"story": text, "question": format!("{kind} before {when} for {chain}?")})
        };
        let results = solve(RULES, &questions.iter().map(item).collect::<Vec<_>>()).exits(0).lines();
        prop_assert_eq!(results.len(), questions.len());
        for ((until, mut chain), result) in questions.into_iter().zip(results) {
            chain.iter_mut().for_each(Vec::dedup);
            let past = &story[..until.min(story.len())];
            let worlds = Vec::from_iter(worlds(past, chain.as_deref()));
            let context = format!("{chain:?} before {until} gave {result} in\n{text}");
            if let [value] = worlds[..] {
                prop_assert_eq!((&result["answer"], blamed(&result)), (&json!(value), None), "{}", context);
            } else {
                let cause = blamed(&result).and_then(|number| past.get(number));
                let effects = cause.map(|step| step.effects(chain.as_deref())).unwrap_or_default();
                prop_assert!(effects.contains(&true) && effects.contains(&false), "{}", context);
            }
        }
    }
}
