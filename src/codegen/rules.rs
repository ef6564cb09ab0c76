//! Translates each rule to a function of nested loops. It must spend steps exactly as the interpreter does, so that
//! both stop at the same limits.
//!
//! Of a rule file's text, only letters and digits of names reach the code, and the rest only escaped in doc comments.

use crate::engine::Moment;
use crate::engine::tables::{RelationId, Route, RuleId};
use crate::ir::{Access, Comparison, Memo, Program, Rule, Slot, Step, Term, VariableId};
use crate::syntax::Located;
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::Lifetime;

pub fn module(program: &Program) -> TokenStream {
    let used: BTreeSet<_> = program
        .tables
        .routes
        .iter()
        .flat_map(Route::rules)
        .collect();
    let name = |id: RuleId| {
        format_ident!(
            "{}_{id}",
            identifier(&program.relations[program.rules[id].head].name)
        )
    };
    let functions = used.iter().map(|&id| {
        let (rule, name) = (&program.rules[id], name(id));
        let source = program
            .sources
            .text(rule.at)
            .lines()
            .map(|line| printable(line.trim()));
        let lines = [
            printable(&program.tables.rules[id].place),
            "```text".to_owned(),
        ]
        .into_iter()
        .chain(source);
        let comment = lines
            .chain(["```".to_owned()])
            .map(|line| format!(" {line}"));
        let needs = program.tables.rules[id]
            .needs
            .iter()
            .map(|&relation| number(relation));
        let body = Writer { rule, blocks: 0 }.steps(&rule.steps, &End::Derive);
        quote! {
            #(#[doc = #comment])*
            fn #name(fresh: Range<Row>, e: &mut Evaluation) -> Result<(), Fault> {
                #(if e.lacks(#needs)? { return Ok(()); })*
                #body
                Ok(())
            }
        }
    });
    let table = (0..program.rules.len()).map(|id| {
        if used.contains(&id) {
            name(id)
        } else {
            format_ident!("unused")
        }
    });
    quote! {
        //! A function for each rule, with its conditions in the order in which they run.
        #![allow(unused, non_snake_case, clippy::all)]
        use std::ops::Range;
        use tomc_runtime::engine::value::Span;
        use tomc_runtime::engine::*;

        pub static RULES: &[fn(Range<Row>, &mut Evaluation) -> Result<(), Fault>] = &[#(#table),*];

        fn unused(_: Range<Row>, _: &mut Evaluation) -> Result<(), Fault> {
            unreachable!("no route runs this rule")
        }

        #(#functions)*
    }
}

/// The compiler refuses some invisible characters even in comments, and backticks would end the block.
fn printable(text: &str) -> String {
    let safe = |c: char| match c {
        '`' => '\'',
        _ if c.is_ascii_graphic() || c.is_alphanumeric() => c,
        _ => ' ',
    };
    text.chars().map(safe).collect()
}

/// A number always follows it, so it is never a keyword.
fn identifier(name: &str) -> String {
    let plain: String = name
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
        .collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
        plain.to_lowercase()
    } else {
        format!("value{}", plain.to_lowercase())
    }
}

fn number(number: usize) -> Literal {
    Literal::usize_unsuffixed(number)
}

/// The name of one of an enum's variants.
fn variant(value: impl std::fmt::Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

/// What happens on each way through a list of steps.
enum End<'a> {
    Derive,
    /// Into `collector`, leaving the block once that has enough rows.
    Collect(&'a [Term], Lifetime, Option<usize>),
    /// Leaves the block with a value.
    Stop(Lifetime, TokenStream),
}

struct Writer<'a> {
    rule: &'a Rule,
    blocks: usize,
}

impl Writer<'_> {
    fn name(&self, variable: VariableId) -> Ident {
        format_ident!(
            "{}_v{variable}",
            identifier(&self.rule.variables[variable].name)
        )
    }

    fn term(&self, term: Term) -> TokenStream {
        match term {
            Term::Variable(variable) => {
                let name = self.name(variable);
                quote!(#name)
            }
            Term::Constant(value) => quote!(#value),
        }
    }

    fn array(&self, terms: &[Term]) -> TokenStream {
        let terms = terms.iter().map(|&term| self.term(term));
        quote!([#(#terms),*])
    }

    fn label(&mut self) -> Lifetime {
        self.blocks += 1;
        Lifetime::new(&format!("'block{}", self.blocks), Span::call_site())
    }

    /// Runs `then` if some values fit their slots.
    fn fill(&self, slots: &[Slot], values: TokenStream, then: TokenStream) -> TokenStream {
        let mut checks = Vec::new();
        let pattern = |(column, slot): (usize, &Slot)| match *slot {
            Slot::Skip => quote!(_),
            Slot::Bind(variable) => self.term(Term::Variable(variable)),
            Slot::Check(term) => {
                let (column, term) = (format_ident!("column{column}"), self.term(term));
                checks.push(quote!(#column == #term));
                quote!(#column)
            }
        };
        let patterns: Vec<_> = slots.iter().enumerate().map(pattern).collect();
        let then = if checks.is_empty() {
            then
        } else {
            quote!(if #(#checks)&&* { #then })
        };
        quote!(let [#(#patterns),*] = #values; #then)
    }

    /// Runs `then` if an optional value is there and fits the slot.
    fn fill_some(&self, slot: Slot, value: TokenStream, then: TokenStream) -> TokenStream {
        match slot {
            Slot::Skip => quote!(if let Some(_) = #value { #then }),
            Slot::Bind(variable) => {
                let name = self.name(variable);
                quote!(if let Some(#name) = #value { #then })
            }
            Slot::Check(term) => {
                let term = self.term(term);
                quote!(if #value == Some(#term) { #then })
            }
        }
    }

    /// An expression that is `found` on the first way through the steps, and else `missing`.
    fn first_way(
        &mut self,
        steps: &[Located<Step>],
        found: TokenStream,
        missing: TokenStream,
    ) -> TokenStream {
        let label = self.label();
        let steps = self.steps(steps, &End::Stop(label.clone(), found));
        quote!((#label: { #steps #missing }))
    }

    fn holds(&mut self, steps: &[Located<Step>]) -> TokenStream {
        self.first_way(steps, quote!(true), quote!(false))
    }

    fn finish(&self, end: &End) -> TokenStream {
        match end {
            End::Derive => {
                let confirmed = self
                    .rule
                    .confirms
                    .map(|number| self.term(number))
                    .into_iter();
                let (head, values) = (number(self.rule.head), self.array(&self.rule.values));
                quote!(#(e.confirm(#confirmed);)* e.insert_row(#head, #values)?;)
            }
            End::Collect(values, label, enough) => {
                let (values, enough) = (self.array(values), enough.iter());
                quote!(e.collect(&mut collector, &#values)?; #(if collector.rows() >= #enough { break #label; })*)
            }
            End::Stop(label, found) => quote!(break #label #found;),
        }
    }

    fn steps(&mut self, steps: &[Located<Step>], end: &End) -> TokenStream {
        let Some((step, rest)) = steps.split_first() else {
            return self.finish(end);
        };
        let then = self.steps(rest, end);
        let provided = |condition: TokenStream| quote!(if #condition { #then });
        match step.node {
            Step::Scan {
                relation,
                ref access,
                ref columns,
            } => self.scan(relation, access, columns, then),
            Step::Assign(variable, term) => {
                let (name, value) = (self.name(variable), self.term(term));
                quote!(let #name = #value; #then)
            }
            Step::Compare(left, comparison, right) => {
                let (left, right) = (self.term(left), self.term(right));
                let symbol: TokenStream = comparison
                    .symbol()
                    .parse()
                    .expect("Rust has the same symbols");
                provided(quote!(#left #symbol #right))
            }
            Step::Within(inner, outer) => {
                let (inner, outer) = (self.term(inner), self.term(outer));
                provided(quote!(Span::unpack(#outer).contains(Span::unpack(#inner))))
            }
            Step::Matches { span, test, whole } => {
                let (test, span) = (number(test), self.term(span));
                provided(quote!(e.test(#test, #span, #whole)?))
            }
            Step::IsSmall(relation) => {
                let relation = number(relation);
                provided(quote!(e.is_small(#relation)?))
            }
            Step::HasDoubts(relation) => {
                let relation = number(relation);
                provided(quote!(e.has_doubts(#relation)?))
            }
            Step::Not(ref steps) => {
                let holds = self.holds(steps);
                provided(quote!(!#holds))
            }
            Step::Any(ref branches) => {
                let branches = branches.iter().map(|steps| self.holds(steps));
                provided(quote!(#(#branches)||*))
            }
            Step::Once {
                ref steps,
                memo: None,
            } => provided(self.holds(steps)),
            Step::Once {
                ref steps,
                memo: Some(ref memo),
            } => self.remembered(steps, memo, then),
            Step::Call {
                function,
                ref arguments,
                result,
            } => {
                let (function, arguments) = (variant(function), self.array(arguments));
                self.fill_some(
                    result,
                    quote!(e.call(Function::#function, &#arguments)?),
                    then,
                )
            }
            Step::Each { list, item } => {
                let list = self.term(list);
                let body = self.fill(&[item], quote!([e.list(#list)[index]]), then);
                quote!(for index in 0..e.list(#list).len() { e.spend(1)?; #body })
            }
            Step::Aggregate {
                aggregate,
                ref values,
                ref steps,
                result,
                enough,
            } => {
                let (aggregate, label) = (variant(aggregate), self.label());
                let steps = self.steps(steps, &End::Collect(values, label.clone(), enough));
                let then = self.fill_some(result, quote!(folded), then);
                quote! {
                    let folded = {
                        let mut collector = e.collector(Aggregate::#aggregate);
                        #label: { #steps }
                        e.fold(collector)?
                    };
                    #then
                }
            }
            Step::Read {
                relation,
                chain,
                ref keys,
                moment,
                value,
                doubts,
            } => {
                let found = self.lookup(relation, chain, moment, doubts);
                self.read(
                    relation,
                    keys,
                    self.fill_some(value, quote!(#found.map(|(value, _)| value)), then),
                )
            }
        }
    }

    fn remembered(
        &mut self,
        steps: &[Located<Step>],
        Memo { inputs, output }: &Memo,
        then: TokenStream,
    ) -> TokenStream {
        let (inputs, value) = (
            self.array(inputs),
            self.term(output.map_or(Term::Constant(0), Term::Variable)),
        );
        let worked_out = self.first_way(steps, quote!(Some(#value)), quote!(None));
        let then = self.fill_some(output.map_or(Slot::Skip, Slot::Bind), quote!(result), then);
        quote! {
            let result = match e.recall(&#inputs) {
                Ok(result) => result,
                Err(steps_left) => {
                    let result = #worked_out;
                    e.remember(&#inputs, steps_left, result);
                    result
                }
            };
            #then
        }
    }

    fn scan(
        &mut self,
        relation: RelationId,
        access: &Access,
        columns: &[Slot],
        then: TokenStream,
    ) -> TokenStream {
        let id = number(relation);
        let body = self.fill(columns, quote!(e.cells(#id, row)), then);
        let rows = match *access {
            Access::All => return quote!(for row in 0..e.size(#id)? { e.spend(1)?; #body }),
            Access::Fresh => return quote!(for row in fresh.clone() { e.spend(1)?; #body }),
            Access::Keyed { index, ref key } => {
                let (index, key) = (number(index), self.array(key));
                quote!(e.with_key(#index, &#key))
            }
            Access::Inside { index, span } | Access::Around { index, span } => {
                let method = if matches!(access, Access::Inside { .. }) {
                    quote!(inside)
                } else {
                    quote!(around)
                };
                let (index, span) = (number(index), self.term(span));
                quote!(e.#method(#index, #span))
            }
            Access::Placed {
                index,
                ref key,
                between,
                order,
            } => {
                let (index, key, between, order) = (
                    number(index),
                    self.array(key),
                    self.array(&between),
                    variant(order),
                );
                quote!(e.placed(#index, &#key, #between, Order::#order))
            }
        };
        let next = if matches!(access, Access::Keyed { .. }) {
            quote!(next_chained)
        } else {
            quote!(next_ranked)
        };
        quote!(let mut rows = #rows?; while let Some(row) = e.#next(&mut rows) { e.spend(1)?; #body })
    }

    /// What a state or a belief has for `key`.
    fn lookup(
        &self,
        relation: RelationId,
        chain: Option<Term>,
        moment: Moment<Term>,
        doubts: bool,
    ) -> TokenStream {
        let moment = match moment.map(|event| self.term(event)) {
            Moment::Before(event) => quote!(Moment::Before(#event)),
            Moment::After(event) => quote!(Moment::After(#event)),
            Moment::Initially => quote!(Moment::Initially),
            Moment::Finally => quote!(Moment::Finally),
        };
        let id = number(relation);
        match (chain.map(|chain| self.term(chain)), doubts) {
            (Some(chain), true) => quote!(e.doubts(#id, Some(#chain), key, #moment)?),
            (None, true) => quote!(e.doubts(#id, None, key, #moment)?),
            (Some(chain), false) => quote!(e.belief(#id, #chain, key, #moment)?),
            (None, false) => quote!(e.state(#id, key, #moment)),
        }
    }

    /// Runs `body` for each `key` that fits.
    fn read(&self, relation: RelationId, keys: &[Slot], body: TokenStream) -> TokenStream {
        let id = number(relation);
        match keys
            .iter()
            .map(|slot| slot.checked())
            .collect::<Option<Vec<_>>>()
        {
            Some(key) => {
                let key = self.array(&key);
                quote!(if let Some(key) = e.find_key(#id, &#key)? { e.spend(1)?; #body })
            }
            None => {
                let body = self.fill(keys, quote!(e.key_cells(#id, key)), body);
                quote!(for key in 0..e.keys(#id)? { e.spend(1)?; #body })
            }
        }
    }
}

impl Comparison {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }
}
