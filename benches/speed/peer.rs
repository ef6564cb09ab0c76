//! The reasoning of `rules/rooms.tom` on numbered logs, in Ascent. Reading the facts is not timed.

use ascent::aggregators::{max, min};
use ascent::ascent;
use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

type Time = usize;
type Name = usize;

ascent! {
    struct Rooms;
    relation entered(Time, Name, Name);
    relation exited(Time, Name);
    relation stated(Time, Name, Name);
    relation moved(Time, Name, Name, Name);
    relation told(Time, Name, Name, Name, Name);
    relation announced(Time, Name, Name, Name);
    relation asked_thing(Name);
    relation asked_person(usize, Name);

    // States hold only their changes. Where one is read, the latest change up to then counts. A `let` keeps
    // Ascent from looking a lattice up by its value, which would find outdated ones.
    relation passes(Time, Name);
    passes(t, who) <-- entered(t, who, _);
    passes(t, who) <-- exited(t, who);
    relation wanted(Time, Name);
    wanted(t, who) <-- moved(t, who, _, _);
    wanted(t, who) <-- asked_person(_, who), asked_thing(thing), (stated(t, thing, _) | moved(t, _, thing, _) | entered(t, _, _));
    lattice last_pass(Time, Name, Time);
    last_pass(t, who, *p) <-- wanted(t, who), passes(p, who), if p <= t;
    relation room_of(Time, Name, Name);
    room_of(t, who, room) <-- last_pass(t, who, p), let last = *p, entered(last, who, room);

    // A thing starts in the room of its first mover, or else in the room that was last entered.
    relation home(Name, Name);
    home(thing, room) <-- stated(_, thing, _), agg t = min(t) in moved(t, _, thing, _), moved(t, who, thing, _), room_of(t, who, room);
    home(thing, room) <--
        stated(_, thing, _), !moved(_, _, thing, _), agg t = min(t) in stated(t, thing, _),
        agg last = max(e) in entry_before(t, e), entered(last, _, room);
    relation entry_before(Time, Time);
    entry_before(t, e) <-- stated(t, _, _), entered(e, _, _), if e < t;

    relation placed(Time, Name, Name, Name);
    placed(t, thing, spot, room) <-- stated(t, thing, spot), home(thing, room);
    placed(t, thing, spot, room) <-- moved(t, who, thing, spot), room_of(t, who, room);
    lattice last_placing(Time, Time);
    last_placing(t, *p) <-- asked_thing(thing), placed(p, thing, _, _), entered(t, _, _), if p <= t;

    // Who trusts whom.
    relation claim(Time, Name, Name, Name);
    claim(t, speaker, hearer, spot) <-- told(t, speaker, hearer, thing, spot), asked_thing(thing);
    claim(t, speaker, hearer, spot) <--
        announced(t, speaker, thing, spot), asked_thing(thing), entered(_, hearer, _), if hearer != speaker;
    relation earlier_exit(Time, Name, Time);
    earlier_exit(t, who, e) <-- claim(t, _, _, _), exited(e, who), if e < t;
    relation trusts(Time, Name, Name);
    trusts(t, hearer, speaker) <--
        claim(t, speaker, hearer, _), agg late = max(e) in earlier_exit(t, speaker, e),
        agg early = max(e) in earlier_exit(t, hearer, e), if late > early;
    trusts(t, hearer, speaker) <-- claim(t, speaker, hearer, _), earlier_exit(t, speaker, _), !earlier_exit(t, hearer, _);

    // The updates that reach the chain that is asked about.
    relation shown(Time, Name, Name);
    shown(t, spot, room) <-- placed(t, thing, spot, room), asked_thing(thing);
    shown(t, spot, room) <-- last_placing(t, p), let last = *p, placed(last, _, spot, room), entered(t, _, room);
    relation missed(Time);
    missed(t) <-- shown(t, _, room), asked_person(_, who), !room_of(t, who, room);
    relation update(Time, Name);
    update(t, spot) <-- shown(t, spot, _), !missed(t);
    update(t, spot) <-- claim(t, speaker, hearer, spot), asked_person(0, speaker), asked_person(1, hearer), !asked_person(2, _);
    update(t, spot) <-- claim(t, speaker, hearer, spot), trusts(t, hearer, speaker), asked_person(0, hearer), !asked_person(1, _);
    update(t, spot) <--
        claim(t, speaker, hearer, spot), trusts(t, hearer, speaker), asked_person(0, hearer), asked_person(1, speaker),
        !asked_person(2, _);

    relation answer(Name);
    answer(spot) <-- agg last = max(t) in update(t, _), update(last, spot);
}

/// The facts that `rules/rooms/reading.tom` extracts. The benchmark checks that both sides reach the same answers.
#[derive(Default)]
pub struct Log {
    facts: Rooms,
    names: IndexSet<String>,
}

impl Log {
    pub fn read(item: &Value) -> Self {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b[A-Z]\w+|[Tt]he \w+").unwrap());
        let (mut facts, mut names) = (Rooms::default(), IndexSet::new());
        let mut names_in = |text: &str| -> Vec<Name> {
            // Some claims leave the article out: "claimed that melon is".
            let text = text
                .replace("The ", "the ")
                .replace("that the ", "that ")
                .replace("that ", "the ");
            NAME.find_iter(&text)
                .map(|name| names.insert_full(name.as_str().replace("the ", "")).0)
                .collect()
        };
        let lines = item["story"]
            .as_str()
            .unwrap()
            .lines()
            .filter(|line| line.starts_with(char::is_numeric));
        for (time, line) in lines.enumerate() {
            match &names_in(line)[..] {
                [people @ .., room] if line.contains(" entered ") => facts
                    .entered
                    .extend(people.iter().map(|&who| (time, who, *room))),
                &[who, _] if line.contains(" exited ") => facts.exited.push((time, who)),
                &[who, thing, spot] if line.contains(" moved ") => {
                    facts.moved.push((time, who, thing, spot))
                }
                &[who, thing, spot] if line.contains(" publicly ") => {
                    facts.announced.push((time, who, thing, spot))
                }
                &[who, hearer, thing, spot] => facts.told.push((time, who, hearer, thing, spot)),
                &[thing, spot] if line.contains(" is in ") => {
                    facts.stated.push((time, thing, spot))
                }
                _ => {}
            }
        }
        let mut asked = names_in(
            item["question"]
                .as_str()
                .unwrap()
                .trim_start_matches("Where"),
        );
        facts.asked_thing.extend(asked.pop().map(|thing| (thing,)));
        facts.asked_person.extend(asked.into_iter().enumerate());
        Self { facts, names }
    }

    pub fn answer(&self) -> Option<&str> {
        let Rooms {
            entered,
            exited,
            stated,
            moved,
            told,
            announced,
            asked_thing,
            asked_person,
            ..
        } = &self.facts;
        let mut rooms = Rooms {
            entered: entered.clone(),
            exited: exited.clone(),
            stated: stated.clone(),
            moved: moved.clone(),
            told: told.clone(),
            announced: announced.clone(),
            asked_thing: asked_thing.clone(),
            asked_person: asked_person.clone(),
            ..Rooms::default()
        };
        rooms.run();
        rooms
            .answer
            .first()
            .map(|&(spot,)| self.names[spot].as_str())
    }
}
