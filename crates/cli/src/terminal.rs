//! Text that fits the terminal, in colour where that is wanted. Users' text stays text.

use std::io::Write;

use console::{Style, Term, measure_text_width};
use tracing_vulkan::command::one_line;

/// A name keeps this many columns, however narrow the terminal is.
const MIN_NAME: usize = 12;

pub struct Terminal {
    term: Term,
    style: Style,
}

impl Terminal {
    pub fn stdout() -> Self {
        let (term, style) = (Term::stdout(), Style::new().for_stdout());
        Self { term, style }
    }

    pub fn stderr() -> Self {
        let (term, style) = (Term::stderr(), Style::new().for_stderr());
        Self { term, style }
    }

    pub fn is_interactive(&self) -> bool {
        self.term.is_term()
    }

    /// Files and pipes take lines of any length.
    pub fn width(&self) -> usize {
        (self.term.size_checked()).map_or(usize::MAX, |(_, columns)| columns.into())
    }

    pub fn raw(&self, text: &str) {
        // A reader that has gone must cost neither the results nor the exit status.
        let _ = (&self.term).write_all(text.as_bytes());
    }

    fn paragraph(&self, style: &Style, text: &str) {
        let text = one_line(text);
        let indent = " ".repeat(text.len() - text.trim_start().len() + 2);
        let options = textwrap::Options::new(self.width()).subsequent_indent(&indent);
        for line in textwrap::wrap(
            &text,
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        ) {
            self.raw(&format!("{}\n", style.apply_to(line)));
        }
    }

    pub fn text(&self, text: &str) {
        self.paragraph(&self.style, text);
    }

    pub fn heading(&self, text: &str) {
        self.paragraph(&self.style.clone().bold(), text);
    }

    pub fn good(&self, text: &str) {
        self.paragraph(&self.style.clone().green().bold(), text);
    }

    pub fn bad(&self, text: &str) {
        self.paragraph(&self.style.clone().red().bold(), text);
    }

    pub fn note(&self, text: &str) {
        self.paragraph(&self.style.clone().yellow(), &format!("note: {text}"));
    }

    pub fn error(&self, text: &str) {
        self.bad(&format!("tracing-vulkan: {text}"));
    }

    /// Columns of figures, and then one of names. The first row has the titles.
    ///
    /// A narrow terminal loses the start of long names, and then the figures from the right.
    pub fn table(&self, rows: &[Vec<String>]) {
        for (index, line) in fit(rows, self.width()).iter().enumerate() {
            let style = self.style.clone();
            let style = if index == 0 { style.dim() } else { style };
            self.raw(&format!("{}\n", style.apply_to(line)));
        }
    }
}

fn fit(rows: &[Vec<String>], width: usize) -> Vec<String> {
    let figures = rows.first().map_or(0, |titles| titles.len() - 1);
    let widest = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
    };
    let mut widths = Vec::from_iter((0..figures).filter_map(widest));
    let taken = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>();
    while widths.len() > 1 && taken(&widths) + MIN_NAME > width {
        widths.pop();
    }
    let room = width.saturating_sub(taken(&widths));
    let line = |row: &Vec<String>| {
        let cells = (row.iter().zip(&widths)).map(|(cell, &width)| format!("{cell:>width$}  "));
        String::from_iter(cells) + &keep_end(&one_line(&row[figures]), room)
    };
    rows.iter().map(line).collect()
}

/// A path ends in the zone's own name.
fn keep_end(name: &str, room: usize) -> String {
    if measure_text_width(name) <= room {
        return name.to_owned();
    }
    let ends = name.char_indices().rev().map(|(at, _)| &name[at..]);
    let end = ends.take_while(|end| measure_text_width(end) < room).last();
    format!("…{}", end.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn a_narrow_terminal_keeps_the_first_figures_and_the_ends_of_names() {
        let rows = [
            ["ms", "share", "zone"],
            ["12.5", "50%", "render_frame/deferred/阴影"],
            ["1.0", "4%", "a\x1b[2Jb"],
        ]
        .map(|row| Vec::from(row.map(str::to_owned)));
        assert_eq!(
            fit(&rows, usize::MAX)[1],
            "12.5    50%  render_frame/deferred/阴影"
        );
        assert_eq!(fit(&rows, 27)[1], "12.5    50%  …deferred/阴影");
        assert_eq!(
            fit(&rows, 20),
            ["  ms  zone", "12.5  …deferred/阴影", " 1.0  a\\u{1b}[2Jb"]
        );
    }
}
