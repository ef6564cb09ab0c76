//! A progress bar for long runs, shown only on a terminal.

use crate::corpus::{Input, Reader, inputs};
use crate::stream::CorpusArguments;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(corpus: &CorpusArguments, wanted: bool) -> Self {
        if !wanted || !std::io::stderr().is_terminal() {
            return Self(ProgressBar::hidden());
        }
        let style =
            |template| ProgressStyle::with_template(template).expect("the template is sound");
        let bar = ProgressBar::no_length()
            .with_style(style("{pos} items, {elapsed}"))
            .with_finish(ProgressFinish::AndClear);
        let (counted, corpus, with_total) = (
            bar.downgrade(),
            corpus.clone(),
            style("{wide_bar} {pos}/{len} items, {eta} left"),
        );
        // The total is counted on the side. A pipe can be read only once, and so has none.
        std::thread::spawn(move || {
            let count = |input: &Input| {
                input
                    .path()
                    .filter(|path| path.is_file())
                    .and(Some(input))
                    .and_then(|input| Reader::open(input, &corpus.names).ok())
            };
            let total = inputs(&corpus.paths)
                .ok()?
                .iter()
                .map(|input| Some(count(input)?.take_while(Result::is_ok).count() as u64))
                .sum::<Option<_>>()?;
            counted
                .upgrade()
                .map(|bar| bar.with_style(with_total).set_length(total))
        });
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}
