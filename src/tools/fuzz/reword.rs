//! Asks the same question in other words, by a pair of forms such as `Where will {who} look?` and `Where does {who} go?`.

use super::case::Case;
use regex::Regex;
use std::sync::LazyLock;

static SLOT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(\w+)\}").expect("it is sound"));

/// In the new form, `{1}` and `{2}` are the options, and what follows the question mark is the form of each `{option}`.
pub fn reword(case: &Case, (old, new): &(String, String)) -> Option<Case> {
    let mut pattern = SLOT
        .split(old)
        .map(regex::escape)
        .collect::<Vec<_>>()
        .join("(.+?)");
    pattern = format!("^{pattern}$");
    let found = Regex::new(&pattern)
        .ok()?
        .captures(case.question[0].trim())?;
    let names = SLOT.captures_iter(old).map(|slot| slot[1].to_owned());
    let mut slots: Vec<_> = names
        .zip(found.iter().skip(1).flatten().map(|it| it.as_str()))
        .collect();
    if let [[first, _], [second, _]] = &case.options[..] {
        slots.extend([("1".to_owned(), first.as_str()), ("2".to_owned(), second)]);
    }
    let fill = |form: &str, option: Option<&str>| {
        let value = |name: &str| match name {
            "option" => option,
            _ => slots
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, value)| *value),
        };
        let is_whole = SLOT
            .captures_iter(form)
            .all(|slot| value(&slot[1]).is_some());
        let filled = SLOT.replace_all(form, |slot: &regex::Captures| {
            value(&slot[1]).unwrap_or_default().to_owned()
        });
        is_whole.then(|| filled.trim().to_owned())
    };
    let (question, option_form) = new.split_at(new.find('?').map_or(new.len(), |at| at + 1));
    let mut reworded = case.clone();
    reworded.question[1] = fill(question, None)?;
    if !option_form.trim().is_empty() {
        for [before, after] in &mut reworded.options {
            *after = fill(option_form, Some(before))?;
        }
    }
    Some(reworded)
}
