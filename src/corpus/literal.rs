//! Lists and dictionaries in a cell: JSON, or as Python and NumPy print them.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_while, take_while1};
use nom::character::complete::{anychar, char, multispace0, one_of};
use nom::combinator::{all_consuming, fail, opt};
use nom::multi::{fold_many0, many0};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{IResult, Parser};
use serde_json::Value as Json;

const DEEPEST: usize = 16;

/// `None` unless the whole text is one list or dictionary.
pub fn parse(text: &str) -> Option<Json> {
    let text = text.trim();
    if !text.starts_with(['[', '{', '(']) && !text.starts_with("array(") {
        return None;
    }
    let python = || Some(all_consuming(|text| value(text, 0)).parse(text).ok()?.1);
    serde_json::from_str(text).ok().or_else(python)
}

fn escape(text: &str) -> IResult<&str, char> {
    let code = |mark, digits: usize| {
        preceded(char(mark), take(digits))
            .map_opt(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?))
    };
    let named = anychar.map(|name| match name {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    });
    preceded(
        char('\\'),
        alt((code('x', 2), code('u', 4), code('U', 8), named)),
    )
    .parse(text)
}

fn string(text: &str) -> IResult<&str, String> {
    let (text, quote) = one_of("'\"").parse(text)?;
    let ends = [quote, '\\'];
    let piece = alt((
        is_not(&ends[..]).map(str::to_owned),
        escape.map(String::from),
    ));
    terminated(
        fold_many0(piece, String::new, |all, piece| all + &piece),
        char(quote),
    )
    .parse(text)
}

fn bare(text: &str) -> IResult<&str, Json> {
    let word = take_while1(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
    word.map_opt(|word: &str| match word {
        "None" | "nan" => Some(Json::Null),
        _ => serde_json::from_str(word.to_lowercase().trim_end_matches('.')).ok(),
    })
    .parse(text)
}

fn value(text: &str, depth: usize) -> IResult<&str, Json> {
    if depth > DEEPEST {
        return fail().parse(text);
    }
    // NumPy puts no commas between elements.
    let gap = || take_while(|c: char| c == ',' || c.is_whitespace());
    let inner = |text| value(text, depth + 1);
    let list = delimited(
        one_of("[("),
        preceded(gap(), many0(terminated(inner, gap()))),
        one_of("])"),
    );
    let entry = separated_pair(string, (multispace0, char(':'), multispace0), inner);
    let entries = delimited(
        char('{'),
        preceded(gap(), many0(terminated(entry, gap()))),
        char('}'),
    );
    let array = delimited(tag("array("), inner, (opt(is_not(")")), char(')')));
    alt((
        string.map(Json::from),
        list.map(Json::from),
        entries.map(Json::from_iter),
        array,
        bare,
    ))
    .parse(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn python_and_numpy_mean_what_json_does() {
        for text in [
            r#"['a\xa0b', "Bo's", 2]"#,
            "['a\\u00a0b'\n 'Bo\\'s' 2]",
            r#"('a\xa0b', "Bo's", 2,)"#,
            r#"array(['a\xa0b', "Bo's", 2], dtype=object)"#,
        ] {
            assert_eq!(parse(text), Some(json!(["a\u{a0}b", "Bo's", 2])), "{text}");
        }
        assert_eq!(
            parse("{'a': True, 'b': None}"),
            Some(json!({"a": true, "b": null}))
        );
        for text in [
            "[Story] It rained.",
            "['a'] and more",
            "['a",
            &"[".repeat(100_000),
        ] {
            assert_eq!(parse(text), None);
        }
    }
}
