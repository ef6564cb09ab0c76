//! Breaks words into lines, and indents them.

use super::words::Word;
use super::{INDENT, WIDTH};

const LONG_QUOTE: &str = r#"""""#;
/// What any break costs that does not fall between two conditions.
const WITHIN_A_CONDITION: usize = 100;

pub fn lay_out(words: &mut [Word]) -> String {
    let mut text = String::new();
    let mut start = 0;
    while start < words.len() {
        let end = item_end(words, start);
        let mut item = Item {
            words,
            start,
            end,
            indents: Vec::new(),
        };
        item.settle();
        item.write(&mut text);
        start = end;
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text
}

/// Just past the `;` or the block that ends an item, and any comment on that line.
fn item_end(words: &[Word], start: usize) -> usize {
    let ends = |&index: &usize| {
        ends_statement(words, index) && words[index].depth == usize::from(words[index].closes())
    };
    (start..words.len())
        .find(ends)
        .map_or(words.len(), |last| past_comment(words, last + 1))
}

fn ends_statement(words: &[Word], index: usize) -> bool {
    words[index].text == ";" || closes_block(words, index)
}

fn closes_block(words: &[Word], index: usize) -> bool {
    words[index].closes()
        && words[index]
            .inside
            .is_some_and(|opener| words[opener].is_block)
}

fn past_comment(words: &[Word], index: usize) -> usize {
    index
        + usize::from(
            words
                .get(index)
                .is_some_and(|word| word.is_comment() && word.breaks == 0),
        )
}

struct Item<'a, 's> {
    words: &'a mut [Word<'s>],
    start: usize,
    end: usize,
    /// For each word, the indentation of its line.
    indents: Vec<usize>,
}

impl Item<'_, '_> {
    /// Adds line breaks until the blocks are open and the lines fit. Laying out the result again adds none.
    fn settle(&mut self) {
        self.words[self.start].breaks = self.words[self.start].breaks.max(1);
        loop {
            self.open_blocks();
            self.indent();
            if !self.wrap() {
                return;
            }
        }
    }

    /// A block stands on one line, or else has a line for each statement.
    fn open_blocks(&mut self) {
        for opener in self.start..self.end {
            let Some(closer) = self.words[opener]
                .closer
                .filter(|_| self.words[opener].is_block)
            else {
                continue;
            };
            if !self.words[opener + 1..=closer]
                .iter()
                .any(|word| word.breaks > 0 || word.text.contains('\n'))
            {
                continue;
            }
            let depth = self.words[opener].depth + 1;
            for index in opener + 1..closer {
                let word = &self.words[index];
                if ends_statement(self.words, index)
                    && word.depth == depth + usize::from(word.closes())
                {
                    let next = &mut self.words[past_comment(self.words, index + 1)];
                    next.breaks = next.breaks.max(1);
                }
            }
            self.words[past_comment(self.words, opener + 1)].breaks = 1;
            self.words[closer].breaks = 1;
        }
    }

    fn indent(&mut self) {
        self.indents.clear();
        // Where the statement starts, for each block that is open.
        let (mut margins, mut is_fresh, mut indent) = (vec![0], true, 0);
        for index in self.start..self.end {
            let word = &self.words[index];
            if closes_block(self.words, index) {
                margins.pop();
            }
            let margin = margins[margins.len() - 1];
            if word.breaks > 0 {
                indent = match word.inside.filter(|&opener| !self.words[opener].is_block) {
                    Some(opener) => {
                        self.indents[opener - self.start] + if word.closes() { 0 } else { INDENT }
                    }
                    None if is_fresh => margin,
                    None => margin + INDENT,
                };
            }
            self.indents.push(indent);
            if word.is_block {
                margins.push(margin + INDENT);
            }
            if !word.is_comment() {
                is_fresh = word.is_block || ends_statement(self.words, index);
            }
        }
    }

    /// Breaks each line that is too long, and says whether there was one.
    fn wrap(&mut self) -> bool {
        let (mut line, mut column, mut wrapped, mut hopeless) = (self.start, 0, false, false);
        let mut index = self.start;
        while index < self.end {
            let word = &self.words[index];
            if word.breaks > 0 {
                (line, column, hopeless) = (index, self.indents[index - self.start], false);
            } else {
                column += usize::from(word.spaced);
            }
            column += word.text.lines().next().unwrap_or_default().chars().count();
            if column > WIDTH && !word.is_comment() && !hopeless {
                hopeless = true;
                if let Some(best) = self.best_break(line, index) {
                    self.words[best].breaks = 1;
                    wrapped = true;
                    self.refill(best);
                    // A list goes on at the same indentation, so the rest of it can be wrapped in this pass.
                    let goes_on = self.words[line].text == self.words[best].text
                        && self.words[best].text == "|";
                    if goes_on && self.words[line].inside == self.words[best].inside {
                        self.indents[best - self.start] = self.indents[line - self.start];
                        index = best;
                        continue;
                    }
                }
            }
            index += 1;
        }
        wrapped
    }

    /// Alternatives that were pushed off their line join those on the next, and do not stand alone.
    fn refill(&mut self, pushed: usize) {
        let Some(next) = (pushed + 1..self.end).find(|&index| self.words[index].breaks > 0) else {
            return;
        };
        let is_alike = |index: usize| {
            self.words[index].text == "|" && self.words[index].inside == self.words[pushed].inside
        };
        let is_one_pattern = !self.words[pushed..next]
            .iter()
            .any(|word| word.is_comment() || word.text == ";");
        if is_alike(pushed) && is_alike(next) && is_one_pattern && self.words[next].breaks == 1 {
            self.words[next].breaks = 0;
        }
    }

    /// The last of the places in a line that part it least: between conditions, or else outside brackets and at the
    /// loosest joint.
    fn best_break(&self, line: usize, overflow: usize) -> Option<usize> {
        let cost = |index: usize| {
            let (last, word) = (&self.words[index - 1], &self.words[index]);
            let joint = match (last.text, word.text) {
                _ if last.is_block => return Some(0),
                _ if word.bound || word.closes() || (!word.spaced && last.closer.is_none()) => {
                    return None;
                }
                ("|", _) => return None,
                (_, "if" | "when") if index - line > 4 => return Some(1 + 2 * word.depth),
                (",", _)
                    if word
                        .inside
                        .is_none_or(|opener| self.words[opener].text == "{") =>
                {
                    return Some(2 + 2 * word.depth);
                }
                (",", _) | (_, "|") => 2,
                (
                    _,
                    "<-" | "or" | "set" | "is" | "polarity" | "priority" | "within" | "throughout",
                ) => 3,
                _ if last.closer.is_some() => 12,
                _ => 4,
            };
            Some(WITHIN_A_CONDITION + joint + 3 * word.depth)
        };
        let candidates = (line + 1..=overflow)
            .rev()
            .filter_map(|index| Some((cost(index)?, index)));
        candidates
            .min_by_key(|&(cost, _)| cost)
            .map(|(_, index)| index)
    }

    fn write(&self, text: &mut String) {
        for (word, &indent) in self.words[self.start..self.end].iter().zip(&self.indents) {
            let new_line =
                |text: &mut String, indent: usize| text.extend(["\n", &" ".repeat(indent)]);
            if word.breaks > 0 && !text.is_empty() {
                text.push_str(&"\n".repeat(word.breaks - 1));
                new_line(text, indent);
            } else if word.spaced && !text.is_empty() {
                text.push(' ');
            }
            let long = word
                .text
                .strip_prefix(LONG_QUOTE)
                .and_then(|rest| rest.strip_suffix(LONG_QUOTE));
            match long.filter(|body| body.contains('\n')) {
                Some(body) => {
                    text.push_str(LONG_QUOTE);
                    for line in body.trim().lines().map(str::trim) {
                        new_line(text, if line.is_empty() { 0 } else { indent + INDENT });
                        text.push_str(line);
                    }
                    new_line(text, indent);
                    text.push_str(LONG_QUOTE);
                }
                None => text.push_str(word.text),
            }
        }
    }
}
