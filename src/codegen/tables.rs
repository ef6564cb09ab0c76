//! Writes the runtime's tables as Rust. Text is only ever written as an escaped literal.

use crate::engine::tables::*;
use crate::engine::value::{Polarity, Type};

pub fn module(tables: &Tables) -> String {
    let names = "Anchor::*, Instruction::*, *";
    let functions = tables
        .routes
        .iter()
        .enumerate()
        .map(|(number, route)| format!("fn route_{number}() -> Route {{ {} }}", route.code()));
    let routes: Vec<_> = (0..tables.routes.len()).map(|number| format!("route_{number}()")).collect();
    format!(
        "#![doc = \" The words, the automata of the patterns, and the order of the layers.\"] #![allow(unused, clippy::all)]
         use tomc_runtime::engine::tables::{{{names}}};
         use tomc_runtime::engine::value::{{Polarity, Type}};
         pub fn tables() -> Tables {{ Tables {{ lexicon: lexicon(), widths: {}, rules: rules(), routes: [{}].into() }} }}
         fn texts(texts: &[&str]) -> Vec<String> {{ texts.iter().map(|text| text.to_string()).collect() }}
         fn lists<T: Clone>(lists: &[&[T]]) -> Vec<Vec<T>> {{ lists.iter().map(|list| list.to_vec()).collect() }}
         fn lexicon() -> Lexicon {{ {} }}
         fn rules() -> Vec<RuleShape> {{ {} }}
         {}",
        tables.widths.code(),
        routes.join(", "),
        tables.lexicon.code(),
        tables.rules.code(),
        functions.collect::<String>(),
    )
}

/// A value that can be written as an expression.
trait Code: Sized {
    fn code(&self) -> String;

    fn many(items: &[Self]) -> String {
        format!("Vec::from([{}])", items.iter().map(Code::code).collect::<Vec<_>>().join(", "))
    }

    /// The items as constant data, where they can be that.
    fn constant(_: &[Self]) -> Option<String> {
        None
    }
}

/// Lists of these are constant data, which compiles much faster than code.
macro_rules! as_debug {
    ($($kind:ty: $prefix:literal),*) => {$(
        impl Code for $kind {
            fn code(&self) -> String {
                format!("{}{self:?}", $prefix)
            }

            fn many(items: &[Self]) -> String {
                format!("<[_]>::to_vec({})", Self::constant(items).unwrap_or_default())
            }

            fn constant(items: &[Self]) -> Option<String> {
                Some(format!("&[{}]", items.iter().map(Code::code).collect::<Vec<_>>().join(", ")))
            }
        }
    )*};
}

as_debug!(bool: "", u32: "", u64: "", i64: "", usize: "", Instruction: "", Parts: "", Index: "Index::", Unit: "Unit::");
as_debug!(Clock: "Clock::", Polarity: "Polarity::", ValueKind: "ValueKind::");

macro_rules! as_fields {
    ($($kind:ident { $($field:ident),* })*) => {$(
        impl Code for $kind {
            fn code(&self) -> String {
                let Self { $($field),* } = self;
                format!("{} {{ {} }}", stringify!($kind), [$(format!("{}: {}", stringify!($field), $field.code())),*].join(", "))
            }
        }
    )*};
}

as_fields! {
    Lexicon { words, classes, membership, stride, phrases, regexes, contractions, synonyms, stemmer, spellings }
    RuleShape { head, needs, indexes, confirms, place }
    Route { name, priority, automata, relations, layers, decisions, threshold, fallback, asks }
    Automata { number, code, elements, tests }
    FactElement { relation, constants, bound }
    Block { parts, reads, rules }
    MatchRule { entry, output, captures, priority, meaning, wanted, awaits_fact, place }
    Cue { matches, scope, effect, throughout }
    Decision { kind, relation, value, weighs }
    Fallback { system, prompt, examples, shown, reasoning, max_tokens, samples, temperature }
    Shown { name, relation, columns, first_column }
    Ask { requests, result, keys, fields, settings }
    Field { name, choices, kind }
}

impl Code for String {
    fn code(&self) -> String {
        format!("String::from({self:?})")
    }

    fn many(items: &[Self]) -> String {
        format!("texts(&{items:?})")
    }
}

impl<T: Code> Code for Vec<T> {
    fn code(&self) -> String {
        if self.is_empty() { "Vec::new()".to_owned() } else { T::many(self) }
    }

    fn many(lists: &[Self]) -> String {
        match lists.iter().map(|list| T::constant(list)).collect::<Option<Vec<_>>>() {
            Some(constants) => format!("lists(&[{}])", constants.join(", ")),
            None => format!("Vec::from([{}])", lists.iter().map(Code::code).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl<T: Code> Code for Option<T> {
    fn code(&self) -> String {
        self.as_ref().map_or("None".to_owned(), |value| format!("Some({})", value.code()))
    }
}

impl<A: Code, B: Code> Code for (A, B) {
    fn code(&self) -> String {
        format!("({}, {})", self.0.code(), self.1.code())
    }
}

impl Code for Type {
    fn code(&self) -> String {
        if let Self::List(item) = self {
            format!("Type::List(Box::new({}))", item.code())
        } else {
            format!("Type::{self:?}")
        }
    }
}

impl Code for DecisionKind {
    fn code(&self) -> String {
        if let Self::Abstain(reason) = self {
            format!("DecisionKind::Abstain({})", reason.code())
        } else {
            format!("DecisionKind::{self:?}")
        }
    }
}

impl Code for Layer {
    fn code(&self) -> String {
        let variant = match self {
            Self::Text(relation, unit) => format!("Text({relation}, {})", unit.code()),
            Self::Match(block) => format!("Match({})", block.code()),
            Self::Polarity(cues) => format!("Polarity({})", cues.code()),
            Self::Rules(rules) => format!("Rules({})", rules.code()),
            Self::Fixpoint(rules) => format!("Fixpoint({})", rules.code()),
            Self::States { handlers, clock } => {
                format!("States {{ handlers: {}, clock: {} }}", handlers.code(), clock.code())
            }
            plain => format!("{plain:?}"),
        };
        format!("Layer::{variant}")
    }
}
