//! Makes up stories whose answers are known. The [`simulator`] labels them, and `data/stories.json` words them.

mod simulator;

use crate::corpus::{Id, Item};
use fastrand::Rng;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value as Json, json};
use simulator::{Agent, Happening, believed};

const THINGS: usize = 2;
const PLACES: usize = 5;

#[derive(Clone, Copy, clap::Args)]
pub struct Shape {
    /// How many people a story has
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(2..=1000))]
    pub agents: u16,
    /// The highest order of belief that is asked for; 0 asks for reality
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(..=1000))]
    pub order: u16,
    /// How many things happen after the opening
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(..=5000))]
    pub events: u16,
}

pub struct Generator {
    wording: Json,
    templates: Environment<'static>,
    shape: Shape,
    seed: u64,
    random: Rng,
    made: usize,
}

/// A story as far as it has been told.
struct Telling {
    people: Vec<String>,
    room: String,
    things: Vec<String>,
    places: Vec<String>,
    present: Vec<Agent>,
    /// One for each thing.
    histories: [Vec<Happening>; THINGS],
    sentences: Vec<String>,
}

impl Generator {
    pub fn new(shape: Shape, seed: u64) -> Self {
        let wording = serde_json::from_str(include_str!("../../../../data/stories.json"))
            .expect("the wording is sound");
        Self {
            wording,
            templates: Environment::new(),
            shape,
            seed,
            random: Rng::with_seed(seed),
            made: 0,
        }
    }

    /// Distinct entries of a list. Past its end, two are joined into one.
    fn draw(&mut self, list: &str, count: usize) -> Vec<String> {
        let mut all: Vec<String> =
            serde_json::from_value(self.wording[list].clone()).expect("the wording has the list");
        self.random.shuffle(&mut all);
        let joined = all
            .iter()
            .flat_map(|first| all.iter().map(move |second| format!("{first}-{second}")));
        all.iter().cloned().chain(joined).take(count).collect()
    }

    fn word(&mut self, kind: &str, variables: Json) -> String {
        let template = self.wording[kind]
            .as_str()
            .map(str::to_owned)
            .unwrap_or_else(|| self.draw(kind, 1).remove(0));
        self.templates
            .render_str(&template, Serde(variables))
            .expect("the templates are sound")
    }

    fn open(&mut self) -> Telling {
        let (people, room) = (
            self.draw("names", self.shape.agents.into()),
            self.draw("rooms", 1).remove(0),
        );
        let everyone = self.word("list", json!({"people": people}));
        let mut story = Telling {
            sentences: vec![self.word("gather", json!({"people": everyone, "room": room}))],
            present: (0..people.len()).collect(),
            things: self.draw("things", THINGS),
            places: self.draw("containers", PLACES),
            histories: Default::default(),
            people,
            room,
        };
        for thing in 0..THINGS {
            let place = self.random.usize(..PLACES);
            story.sentences.push(self.word(
                "show",
                json!({"thing": story.things[thing], "place": story.places[place]}),
            ));
            story.histories[thing].push(Happening::Placed {
                place,
                present: story.present.clone(),
                spy: None,
                distracted: None,
            });
        }
        story
    }

    fn go_on(&mut self, story: &mut Telling) {
        // Most events are about the thing that is asked for.
        let (who, thing) = (
            self.random.usize(..story.people.len()),
            usize::from(self.random.u8(..4) == 0),
        );
        let history = &mut story.histories[thing];
        let elsewhere = (0..PLACES).filter(|&place| {
            ![believed(history, &[]), believed(history, &[who])].contains(&Some(place))
        });
        let place = self
            .random
            .choice(elsewhere.collect::<Vec<_>>())
            .expect("there are more than two places");
        let others = (0..story.people.len()).filter(|&other| other != who);
        let (inside, outside): (Vec<_>, Vec<_>) = others
            .clone()
            .partition(|other| story.present.contains(other));
        let hearer = self
            .random
            .choice(others.collect::<Vec<_>>())
            .expect("there are at least two people");
        let mut told = Vec::new();
        match (self.random.u8(..10), story.present.contains(&who)) {
            (0, _) => told.push(("idle", who)),
            (1, _) => {
                told.push(("lie", who));
                history.push(Happening::Lied {
                    liar: who,
                    hearer,
                    place,
                });
            }
            (_, false) => {
                told.push(("enter", who));
                story.present.push(who);
            }
            // Only someone who knows where a thing is can move it.
            (5.., true) if believed(history, &[who]) == believed(history, &[]) => {
                let [spy, distracted] = [outside, inside].map(|people| {
                    self.random
                        .choice(people)
                        .filter(|_| self.random.u8(..3) == 0)
                });
                told.extend(
                    [("move", Some(who)), ("spy", spy), ("miss", distracted)]
                        .into_iter()
                        .filter_map(|(kind, who)| Some((kind, who?))),
                );
                history.push(Happening::Placed {
                    place,
                    present: story.present.clone(),
                    spy,
                    distracted,
                });
            }
            (_, true) => {
                told.push(("exit", who));
                story.present.retain(|&other| other != who);
            }
        }
        for (kind, who) in told {
            let Telling {
                people,
                room,
                things,
                places,
                ..
            } = &*story;
            let variables = json!({"who": people[who], "hearer": people[hearer], "room": room, "thing": things[thing], "place": places[place]});
            story.sentences.push(self.word(kind, variables));
        }
    }

    /// Nobody follows themselves in it.
    fn chain(&mut self) -> Vec<Agent> {
        let agents = usize::from(self.shape.agents);
        let (order, mut agent) = (
            self.random.u16(..=self.shape.order),
            self.random.usize(..agents),
        );
        let step = |_| {
            agent = (agent + self.random.usize(1..agents)) % agents;
            agent
        };
        (0..order).map(step).collect()
    }
}

impl Iterator for Generator {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let mut story = self.open();
        (0..self.shape.events).for_each(|_| self.go_on(&mut story));
        let chain = self.chain();
        let [answer, truth] = [&chain[..], &[]]
            .map(|chain| believed(&story.histories[0], chain).expect("all saw the opening"));
        let names: Vec<_> = chain.iter().map(|&agent| &story.people[agent]).collect();
        let kind = if chain.is_empty() {
            "ask_reality"
        } else {
            "ask_belief"
        };
        self.made += 1;
        Some(Item {
            id: Id::Text(format!("generated-{}-{}", self.seed, self.made)),
            story: story.sentences.join(" "),
            question: self.word(kind, json!({"chain": names, "thing": story.things[0]})),
            answer: Some(story.places[answer].clone()),
            options: story.places,
            group: None,
            tags: vec![
                ("order".to_owned(), chain.len().to_string()),
                ("false_belief".to_owned(), (answer != truth).to_string()),
            ],
        })
    }
}
