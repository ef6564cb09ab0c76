//! A revision that is not precise enough may only need a wider margin.

use super::gate::Part;
use crate::engine::value::{ONE, format_number, parse_number};
use crate::stream::Status;
use crate::syntax::lexer::{Kind, lex};
use crate::tools::measure::outcome::Outcome;
use crate::tools::pack::{Pack, is_rule_file};

/// The smallest margin at which the answers reach a precision.
pub fn needed(part: &Part, outcomes: &[Outcome], precision: f64) -> Option<f64> {
    let answers = part
        .sound(outcomes)
        .filter(|it| it.trial.status == Status::Rules);
    let mut answers: Vec<_> = answers
        .map(|it| {
            (
                it.margin.unwrap_or(f64::INFINITY),
                it.trial.right == Some(true),
            )
        })
        .collect();
    answers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut all, mut right) = (0, 0);
    let precise = answers.chunk_by(|a, b| a.0 == b.0).filter(|alike| {
        all += alike.len();
        right += alike.iter().filter(|(_, is_right)| *is_right).count();
        right as f64 >= precision * all as f64
    });
    let margin = precise.last()?[0].0;
    // Only derived answers are precise enough, so all the weighed ones must go.
    let widest = || {
        answers
            .iter()
            .find(|it| it.0.is_finite())
            .map(|it| it.0 + 1.0)
    };
    Some(margin).filter(|it| it.is_finite()).or_else(widest)
}

/// The pack with no route's margin below this one.
pub fn widen(pack: &Pack, margin: f64) -> Pack {
    let margin = (margin * ONE as f64).round() as i64;
    let mut pack = pack.clone();
    for (_, text) in pack.0.iter_mut().filter(|(path, _)| is_rule_file(path)) {
        let mut lexemes = lex(0, text);
        lexemes.retain(|lexeme| !lexeme.is_trivia());
        let following = |keyword, kind| {
            let mut pairs = lexemes.windows(2);
            pairs
                .find(|pair| pair[0].text == keyword && pair[1].kind == kind)
                .map(|pair| pair[1].at.range())
        };
        let (stated, route) = (
            following("margin", Kind::Number),
            following("route", Kind::Name),
        );
        match (stated, route) {
            (Some(at), _) if parse_number(&text[at.clone()]) < Some(margin) => {
                text.replace_range(at, &format_number(margin));
            }
            (None, Some(_)) => {
                *text += &format!("\ndecide {{\n  margin {};\n}}\n", format_number(margin))
            }
            _ => {}
        }
    }
    pack
}
