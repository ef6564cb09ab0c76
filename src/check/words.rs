//! Word sets, inflections, the settings of the tokeniser, and the keys of text constants.

use super::Checker;
use super::names::{Definition, closest};
use super::program::{Inflection, Pattern, Selector, Words};
use crate::engine::tables::traits;
use crate::engine::text::{key_of, split_words, stemmer_named};
use crate::engine::value::Value;
use crate::syntax::ast::{
    self, Item, ItemKind, Name, Path, PatternKind, Setting, SettingValue, Text,
};
use crate::syntax::{Code, Diagnostic, Located, Location};
use petgraph::graphmap::DiGraphMap;
use regex::{Regex, RegexBuilder};

const TOKEN_SETS: [&str; 5] = [
    "abbreviations",
    "articles",
    "stopwords",
    "unfinished",
    "markup",
];
/// Compiling a small regex takes as long as expanding this many elements of a pattern.
const REGEX_COST: usize = 4000;

fn anchored(source: &str) -> String {
    format!("^(?:{source})$")
}

impl<'a> Checker<'a> {
    /// The first pass over the items: all that the keys of constants depend on.
    pub(super) fn vocabulary(&mut self, item: &'a Item) {
        match &item.kind {
            ItemKind::Words {
                name,
                inflection,
                body,
                ..
            } => {
                let inflection = inflection
                    .as_ref()
                    .and_then(|path| self.inflection_named(path));
                let body = body
                    .as_ref()
                    .map_or(Words::Union(Vec::new()), |body| self.words(body));
                if let Some(Definition::Words(set)) = self.declared(name) {
                    (
                        self.out.word_sets[set].inflection,
                        self.out.word_sets[set].body,
                    ) = (inflection, body);
                }
            }
            ItemKind::Inflection { name, body } => {
                let inflection = self.inflection(body);
                if let Some(Definition::Inflection(id)) = self.declared(name) {
                    self.out.inflections[id] = inflection;
                }
            }
            ItemKind::Tokens(settings) => settings
                .iter()
                .for_each(|setting| self.token_setting(setting)),
            _ => {}
        }
    }

    /// Reports sets that contain themselves, and takes up the synonyms, whose keys need the articles.
    pub(super) fn settle_vocabulary(&mut self) {
        let mut graph = DiGraphMap::<usize, ()>::new();
        for (set, definition) in self.out.word_sets.iter().enumerate() {
            let mut pending = vec![&definition.body];
            while let Some(words) = pending.pop() {
                match words {
                    Words::Set(inner) => _ = graph.add_edge(set, *inner, ()),
                    Words::Union(parts) => pending.extend(parts),
                    Words::Inflected(_, inner) => pending.push(inner),
                    Words::Literals(_) => {}
                }
            }
        }
        for group in petgraph::algo::kosaraju_scc(&graph) {
            if group.len() > 1 || graph.contains_edge(group[0], group[0]) {
                let at = self.out.word_sets[group[0]].at;
                self.report(
                    Code::Cycle,
                    at,
                    "the word set is defined through itself",
                    "list the words in one of the sets",
                );
            }
        }
        self.each_item(|checker, item| {
            let ItemKind::Tokens(settings) = &item.kind else {
                return;
            };
            settings
                .iter()
                .filter(|setting| setting.name.node == "synonyms")
                .for_each(|setting| checker.synonyms(setting));
        });
    }

    pub(super) fn words(&mut self, pattern: &'a ast::Pattern) -> Words {
        match self.plain_pattern(pattern) {
            Pattern::Words(words) => words,
            _ => {
                let help = "a word set holds strings and other word sets, with `|` between them";
                self.report(
                    Code::WrongKind,
                    pattern.at,
                    "expected words, found a pattern",
                    help,
                );
                Words::Union(Vec::new())
            }
        }
    }

    fn inflection_named(&mut self, path: &Path) -> Option<usize> {
        self.resolve(path, "an inflection", |found| {
            if let Definition::Inflection(id) = found {
                Some(id)
            } else {
                None
            }
        })
    }

    fn inflection(&mut self, body: &ast::Inflection) -> Inflection {
        match body {
            ast::Inflection::Union(parts) => {
                let located = |path: &Path| {
                    Some(Located {
                        node: self.inflection_named(path)?,
                        at: path.at(),
                    })
                };
                Inflection::Union(parts.iter().filter_map(located).collect())
            }
            ast::Inflection::Rewrites { at_end, rewrites } => {
                let rewrite = |ast::Rewrite { is_regex, from, to }: &ast::Rewrite| {
                    let selector = match is_regex {
                        true => Selector::Regex(self.whole_word_regex(from, from.at)?),
                        false => Selector::Word(split_words(from).concat()),
                    };
                    // `$1s` would name a group "1s".
                    let braced = |to: &Text| {
                        (1..10).fold(to.node.clone(), |to, n| {
                            to.replace(&format!("${n}"), &format!("${{{n}}}"))
                        })
                    };
                    Some((selector, to.iter().map(braced).collect()))
                };
                Inflection::Rewrites {
                    at_end: *at_end,
                    rewrites: rewrites.iter().filter_map(rewrite).collect(),
                }
            }
        }
    }

    /// The number of a regex, which is compiled once however many patterns expand to it.
    pub(super) fn token_regex(&mut self, source: &str, at: Location) -> Option<usize> {
        self.out
            .regexes
            .get_index_of(&anchored(source))
            .or_else(|| {
                self.whole_word_regex(source, at)?;
                Some(self.out.regexes.insert_full(anchored(source)).0)
            })
    }

    fn whole_word_regex(&mut self, source: &str, at: Location) -> Option<Regex> {
        let build = |source: &str, bytes| RegexBuilder::new(source).size_limit(bytes).build();
        self.charge(REGEX_COST, at).then_some(())?;
        let mut built = build(&anchored(source), 1 << 17);
        if matches!(built, Err(regex::Error::CompiledTooBig(_))) {
            self.charge(25 * REGEX_COST, at).then_some(())?;
            built = build(&anchored(source), 1 << 20);
        }
        // It is also parsed alone, since the anchors could close a stray bracket.
        let sound = regex_syntax::parse(source).map_err(|error| error.to_string());
        let regex = sound.and_then(|_| built.map_err(|error| error.to_string()));
        regex
            .map_err(|error| {
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ").to_lowercase();
                let help = "a regex matches one whole lower-case token, in the syntax of Rust's regex crate";
                self.report(Code::BadLiteral, at, format!("bad regex: {cause}"), help);
            })
            .ok()
    }

    fn token_setting(&mut self, setting: &'a Setting) {
        let name = setting.name.as_str();
        match (name, &setting.value, &setting.other) {
            (_, SettingValue::Words(words), None) if TOKEN_SETS.contains(&name) => {
                let words = self.words(words);
                let set = TOKEN_SETS
                    .iter()
                    .position(|set| *set == name)
                    .expect("the name is among them");
                self.out.tokens.sets[set].push(words);
            }
            ("contraction", SettingValue::Words(ending), Some(words)) => {
                let (Some(ending), Some(words)) = (self.literal(ending), self.literal(words))
                else {
                    return;
                };
                let (mut folded, words) = (
                    String::new(),
                    Located {
                        node: split_words(&words),
                        at: words.at,
                    },
                );
                crate::engine::text::fold(&ending, &mut folded);
                if !folded.contains('\'') || words.is_empty() {
                    let help = "write it like `contraction \"n't\" = \"not\";`";
                    return self.report(
                        Code::BadSetting,
                        ending.at,
                        "a contraction needs an apostrophe and words",
                        help,
                    );
                }
                let first = self
                    .out
                    .tokens
                    .contractions
                    .entry(folded)
                    .or_insert(words.clone())
                    .clone();
                self.agree(&first, &words);
            }
            ("stemmer", SettingValue::Words(language), None) => {
                let Some(language) = self.literal(language) else {
                    return;
                };
                if stemmer_named(&language).is_none() {
                    let help = "name the language of a Snowball stemmer, such as \"english\"";
                    return self.report(
                        Code::BadSetting,
                        language.at,
                        format!("there is no stemmer \"{}\"", language.node),
                        help,
                    );
                }
                let first = self
                    .out
                    .tokens
                    .stemmer
                    .get_or_insert(language.clone())
                    .clone();
                self.agree(&first, &language);
            }
            (
                "lemmas",
                SettingValue::Words(ast::Pattern {
                    node: PatternKind::Named(path, None),
                    at,
                }),
                None,
            ) => {
                let Some(node) = self.inflection_named(path) else {
                    return;
                };
                let first = self
                    .out
                    .tokens
                    .lemmas
                    .get_or_insert(Located { node, at: *at })
                    .clone();
                self.agree(&first, &Located { node, at: *at });
            }
            ("synonyms", SettingValue::Words(_), Some(_)) => {}
            _ => self.bad_setting(
                &setting.name,
                &[
                    &TOKEN_SETS[..],
                    &["contraction", "lemmas", "stemmer", "synonyms"],
                ]
                .concat(),
            ),
        }
    }

    fn synonyms(&mut self, setting: &'a Setting) {
        let (SettingValue::Words(main), Some(others)) = (&setting.value, &setting.other) else {
            return;
        };
        let (Some(main), others) = (self.literal(main), self.words(others)) else {
            return;
        };
        let main = Located {
            node: self.key(&main),
            at: main.at,
        };
        // The main key stands for itself, so that it cannot also be a synonym of another.
        let keys: Vec<_> = self
            .out
            .entries(&others)
            .map(|other| self.key(other))
            .chain([main.node.clone()])
            .collect();
        for key in keys {
            let first = self
                .out
                .tokens
                .synonyms
                .entry(key)
                .or_insert(main.clone())
                .clone();
            self.agree(&first, &main);
        }
    }

    fn agree<T: PartialEq>(&mut self, first: &Located<T>, second: &Located<T>) {
        if first.node != second.node {
            let help = "`tokens` settings hold for all routes, so they must agree";
            let fault = Diagnostic::new(
                Code::BadSetting,
                second.at,
                "this contradicts another setting",
                help,
            );
            self.out
                .diagnostics
                .push(fault.related(first.at, "the other setting"));
        }
    }

    pub(super) fn bad_setting(&mut self, name: &Name, known: &[&str]) {
        let (message, help) = match closest(name, known.iter().copied()) {
            _ if known.contains(&name.as_str()) => (
                "has the wrong form",
                "see the language reference for its form".to_owned(),
            ),
            Some(close) => (
                "is no setting of this block",
                format!("did you mean `{close}`?"),
            ),
            None => (
                "is no setting of this block",
                format!("the settings are {}", known.join(", ")),
            ),
        };
        self.report(
            Code::BadSetting,
            name.at,
            format!("`{}` {message}", name.node),
            help,
        );
    }

    pub(super) fn literal(&mut self, pattern: &ast::Pattern) -> Option<Text> {
        if let PatternKind::Literal(text) = &pattern.node {
            return Some(Text {
                node: text.clone(),
                at: pattern.at,
            });
        }
        self.report(
            Code::BadSetting,
            pattern.at,
            "expected one string",
            "put it between double quotes",
        );
        None
    }

    /// The key that the same words would have in an item, before synonyms.
    fn key(&self, text: &str) -> String {
        let words = self.out.phrase(text);
        let articles = Words::Union(self.out.tokens.sets[traits::ARTICLE.ilog2() as usize].clone());
        let leads = |word: &&String| {
            self.out
                .entries(&articles)
                .any(|article| article.eq_ignore_ascii_case(word))
        };
        let articles = words[..words.len().saturating_sub(1)]
            .iter()
            .take_while(leads)
            .count();
        words[articles..].iter().map(|word| key_of(word)).collect()
    }

    pub(super) fn text_constant(&mut self, text: &str) -> Value {
        let key = self.key(text);
        let key = self
            .out
            .tokens
            .synonyms
            .get(&key)
            .map_or(key, |main| main.node.clone());
        let (id, _) = self.out.texts.insert_full(key);
        self.out
            .spellings
            .entry(id)
            .or_insert_with(|| text.to_owned());
        id as Value
    }
}
