//! The blocks that talk to the target model: `fallback` and `ask`.

use super::Checker;
use super::conditions::Body;
use super::names::Definition;
use super::program::Goal;
use super::reasoning::constant;
use super::types::TEXT;
use crate::engine::tables::{Ask, Fallback, Field, RelationId, Shown};
use crate::engine::value::{ONE, Type};
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::{
    self, Condition, Name, PatternKind, Setting, SettingValue, Signature, Statement, Text,
};
use crate::syntax::{Code, Located, Location};

const SETTINGS: [&str; 9] = [
    "prompt",
    "prompt_file",
    "system",
    "example",
    "show",
    "reasoning",
    "max_tokens",
    "samples",
    "temperature",
];
const VARIABLES: [&str; 5] = ["story", "question", "options", "facts", "reason"];
const MOST_SAMPLES: i64 = 99;
const MOST_TOKENS: i64 = 1_000_000;

impl<'a> Checker<'a> {
    pub(super) fn fallback(&mut self, settings: &'a [Setting], at: Location) {
        let fallback = self.prompt_settings(settings, &[]);
        if self.out.modules[self.module]
            .fallback
            .replace(fallback)
            .is_some()
        {
            self.report(
                Code::DefinedTwice,
                at,
                "a file can have only one `fallback`",
                "merge them",
            );
        }
    }

    /// `keys` are the template's further variables.
    fn prompt_settings(&mut self, settings: &'a [Setting], keys: &[Name]) -> Fallback {
        let mut fallback = Fallback::default();
        for setting in settings {
            match (setting.name.as_str(), &setting.value, &setting.other) {
                ("prompt", SettingValue::Words(text), None) => {
                    fallback.prompt = self.literal(text).map(|text| self.template(text, keys))
                }
                ("prompt_file", SettingValue::Words(path), None) => {
                    fallback.prompt = self
                        .literal(path)
                        .and_then(|path| self.prompt_file(&path))
                        .map(|text| self.template(text, keys));
                }
                ("system", SettingValue::Words(text), None) => {
                    fallback.system = self.literal(text).map(|text| text.node)
                }
                ("example", SettingValue::Words(asked), Some(answered)) => {
                    fallback.examples.extend(
                        self.literal(asked)
                            .zip(self.literal(answered))
                            .map(|(a, b)| (a.node, b.node)),
                    );
                }
                (
                    "show",
                    SettingValue::Words(ast::Pattern {
                        node: PatternKind::Named(path, None),
                        ..
                    }),
                    None,
                ) => {
                    fallback.shown.extend(self.shown(path));
                }
                ("reasoning", SettingValue::Words(word), None)
                    if matches!(self.modules.sources.text(word.at), "first" | "none") =>
                {
                    fallback.reasoning = self.modules.sources.text(word.at) == "first";
                }
                ("max_tokens", SettingValue::Number(number), None) => {
                    fallback.max_tokens = Some(self.count(number, MOST_TOKENS))
                }
                ("samples", SettingValue::Number(number), None) => {
                    fallback.samples = self.count(number, MOST_SAMPLES)
                }
                ("temperature", SettingValue::Number(number), None) if !number.starts_with('-') => {
                    fallback.temperature = Some(self.number(number, number.at));
                }
                _ => self.bad_setting(&setting.name, &SETTINGS),
            }
        }
        fallback
    }

    fn count(&mut self, number: &ast::Number, most: i64) -> u64 {
        let value = self.number(number, number.at);
        if value % ONE != 0 || !(1..=most).contains(&(value / ONE)) {
            self.report(
                Code::BadSetting,
                number.at,
                "the number is out of range",
                format!("give a whole number from 1 to {most}"),
            );
        }
        (value / ONE).unsigned_abs()
    }

    fn prompt_file(&mut self, path: &Text) -> Option<Text> {
        let help = "the path starts at the folder of this file, and stays inside its pack";
        let text = self
            .modules
            .read_beside(self.module, path)
            .map_err(|error| self.report(Code::MissingFile, path.at, error.to_string(), help));
        Some(Text {
            node: text.ok()?,
            at: path.at,
        })
    }

    fn template(&mut self, text: Text, keys: &[Name]) -> String {
        let known: Vec<_> = VARIABLES
            .into_iter()
            .chain(keys.iter().map(|key| key.as_str()))
            .collect();
        let environment = minijinja::Environment::new();
        let problem = match environment.template_from_str(&text) {
            Err(error) => Some(error.to_string()),
            Ok(template) => {
                let is_known = |name: &String| {
                    known.contains(&name.as_str())
                        || environment.globals().any(|(global, _)| global == name)
                };
                template
                    .undeclared_variables(false)
                    .into_iter()
                    .filter(|name| !is_known(name))
                    .min()
                    .map(|name| format!("unknown variable `{name}`"))
            }
        };
        if let Some(problem) = problem {
            let help = format!(
                "a prompt is a MiniJinja template with the variables {}",
                known.join(", ")
            );
            self.report(
                Code::BadSetting,
                text.at,
                format!("bad template: {problem}"),
                help,
            );
        }
        text.node
    }

    fn shown(&mut self, path: &ast::Path) -> Option<Shown> {
        match self.find(self.module, path) {
            Some(Definition::Relation(relation))
                if !matches!(
                    self.out.relations[relation].kind,
                    RelationKind::State | RelationKind::Belief
                ) =>
            {
                // A fact that is only a span is shown as its text.
                let first_column = usize::from(
                    self.out.relations[relation].located && self.columns[relation].len() > 1,
                );
                Some(Shown {
                    name: path.name.node.clone(),
                    relation,
                    columns: Vec::new(),
                    first_column,
                })
            }
            found => {
                self.report_misuse(self.module, path, found, "a relation");
                None
            }
        }
    }

    /// The conditions give the questions, and each field's give its choices. The model's replies fill the relation.
    pub(super) fn ask(
        &mut self,
        signature: &Signature,
        conditions: &'a [Condition],
        settings: &'a [Setting],
        fields: &'a [Statement<Name>],
        at: Location,
    ) {
        let Some(result) = self.relation_of(signature) else {
            return;
        };
        let (name, width) = (&signature.name, signature.keys.len());
        let requests = self.add_relation(
            name,
            RelationKind::Statement,
            self.columns[result][..width].to_vec(),
            at,
        );
        let mut body = Body::new(at);
        let keys = self.keys(&mut body, signature, result, 0);
        let mut of_fields = body.clone();
        of_fields.push(
            Goal::Scan(requests, keys.iter().map(|key| key.node).collect()),
            name.at,
        );
        self.declare_variables(&mut body, &[], conditions);
        self.conditions(&mut body, conditions);
        self.add_rule(body, requests, keys.clone());

        let fields = (width..)
            .zip(fields)
            .map(|(column, field)| self.field(field, of_fields.clone(), &keys, (result, column)))
            .collect::<Vec<_>>();
        let settings = self.prompt_settings(settings, &signature.keys);
        if (fields.is_empty() || settings.prompt.is_none())
            && self.out.diagnostics.is_empty()
            && self.modules.diagnostics.is_empty()
        {
            self.report(
                Code::BadSetting,
                name.at,
                "an `ask` needs a prompt and a reply",
                "add `prompt \"…\";` and `reply name;`",
            );
        }
        let keys = signature
            .keys
            .iter()
            .map(|key| (key.node.clone(), Type::Text))
            .collect();
        self.out.asks.push(Ask {
            requests,
            result,
            keys,
            fields,
            settings,
        });
    }

    fn field(
        &mut self,
        field: &'a Statement<Name>,
        mut body: Body,
        keys: &[Located<Term>],
        (result, column): (RelationId, usize),
    ) -> Field {
        let Statement {
            what: name,
            conditions,
            at,
        } = field;
        let kind = self.columns[result][column];
        let choices = self.add_relation(
            name,
            RelationKind::Statement,
            [&self.columns[result][..keys.len()], &[kind]].concat(),
            *at,
        );
        if conditions.is_empty() {
            self.expect(TEXT, kind, name.at, None);
            for choice in ["yes", "no"] {
                let choice = constant(self.text_constant(choice), *at);
                self.add_rule(body.clone(), choices, [keys, &[choice]].concat());
            }
        } else {
            body.add_variable(name, kind, name.at);
            let choice = Located {
                node: self.variable(&mut body, name).0,
                at: name.at,
            };
            self.declare_variables(&mut body, &[], conditions);
            self.conditions(&mut body, conditions);
            self.add_rule(body, choices, [keys, &[choice]].concat());
        }
        Field {
            name: name.node.clone(),
            choices,
            kind: Type::Text,
        }
    }

    /// Copies the types that are now known into what the runtime gets.
    pub(super) fn settle_prompts(&mut self) {
        let relations = &self.out.relations;
        for ask in &mut self.out.asks {
            let kinds = ask
                .keys
                .iter_mut()
                .map(|(_, kind)| kind)
                .chain(ask.fields.iter_mut().map(|field| &mut field.kind));
            kinds
                .zip(&relations[ask.result].columns)
                .for_each(|(kind, column)| *kind = column.clone());
        }
        let fallbacks = self
            .out
            .modules
            .iter_mut()
            .filter_map(|module| module.fallback.as_mut());
        for shown in fallbacks
            .chain(self.out.asks.iter_mut().map(|ask| &mut ask.settings))
            .flat_map(|settings| &mut settings.shown)
        {
            shown.columns = relations[shown.relation].columns.clone();
        }
    }
}
