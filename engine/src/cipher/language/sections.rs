//! A cipher file is headings such as `rounds: 22`, in any order, some with lines under them.

use super::syntax::{Parsed, advice, fault};

const HEADINGS: &str = "cipher, parameters, word bits, block, key, rounds, start, round, finish, inverse, schedule, \
                        constants, function NAME, field, test, pinned, variant, default difference, default inputs, \
                        inputs NAME";

pub struct Section<'a> {
    /// As written, and in lower case with single spaces.
    pub heading: &'a str,
    pub kind: String,
    /// What follows the colon.
    pub value: &'a str,
    pub lines: Vec<&'a str>,
}

impl<'a> Section<'a> {
    /// Of a heading that has no lines under it.
    pub fn value(&self) -> Parsed<'a, &'a str> {
        match self.lines.first() {
            Some(line) => {
                fault(line, format!("`{}:` takes one line; is a heading missing here, or its colon?", self.kind))
            }
            None => Ok(self.value),
        }
    }

    pub fn is_vector(&self) -> bool {
        self.kind == "test" || self.kind == "pinned"
    }

    /// The statements, of which the first may follow the colon. A semicolon ends one, as a line does.
    pub fn body(&self) -> Vec<&'a str> {
        let statements = [self.value].into_iter().chain(self.lines.iter().copied()).flat_map(|line| line.split(';'));
        statements.map(str::trim).filter(|statement| !statement.is_empty()).collect()
    }
}

pub struct Sections<'a> {
    source: &'a str,
    all: Vec<Section<'a>>,
}

impl<'a> Sections<'a> {
    pub fn split(source: &'a str) -> Parsed<'a, Self> {
        if let Some(control) = source.matches(|c: char| c.is_control() && !"\t\r\n".contains(c)).next() {
            return fault(control, "a cipher file is plain text, with no control characters");
        }
        let mut all: Vec<Section> = Vec::new();
        for line in source.trim_start_matches('\u{feff}').split(['\r', '\n']) {
            let line = line.split('#').next().unwrap_or(line).trim().trim_end_matches(';');
            // The colon of a slice makes no heading.
            match (line.split_once(':').filter(|(heading, _)| !heading.contains(['[', '='])), all.last_mut()) {
                (Some((heading, value)), _) => {
                    let kind = heading.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase();
                    let is_it =
                        |known: &str| known.strip_suffix("NAME").map_or(known == kind, |it| kind.starts_with(it));
                    if !HEADINGS.split(", ").any(is_it) {
                        return match advice(line) {
                            Some(advice) => fault(line, advice),
                            None => fault(heading, format!("unknown heading; there are {HEADINGS}")),
                        };
                    }
                    let may_repeat = ["test", "pinned", "variant", "function "].iter().any(|it| kind.starts_with(it));
                    if !may_repeat && all.iter().any(|section| section.kind == kind) {
                        let is_vector = all.last().is_some_and(|last| ["test", "pinned"].contains(&&*last.kind));
                        return fault(
                            heading,
                            format!(
                                "this heading comes twice{}",
                                if is_vector { "; in a vector, write `=`" } else { "" }
                            ),
                        );
                    }
                    all.push(Section { heading: heading.trim(), kind, value: value.trim(), lines: Vec::new() });
                }
                _ if line.is_empty() => {}
                (None, Some(section)) => section.lines.push(line),
                (None, None) => return fault(line, "expected a heading such as `cipher: NAME`, or `#` for a comment"),
            }
        }
        Ok(Self { source, all })
    }

    /// Those whose headings start so.
    pub fn each(&self, start: &'static str) -> impl Iterator<Item = &Section<'a>> {
        self.all.iter().filter(move |section| section.kind.starts_with(start))
    }

    pub fn optional(&self, kind: &str) -> Option<&Section<'a>> {
        self.all.iter().find(|section| section.kind == kind)
    }

    pub fn required(&self, kind: &str) -> Parsed<'a, &Section<'a>> {
        self.optional(kind).map_or_else(|| fault(&self.source[..0], format!("the file has no `{kind}:` heading")), Ok)
    }

    /// None where the heading is missing.
    pub fn body(&self, kind: &str) -> Vec<&'a str> {
        self.optional(kind).map(Section::body).unwrap_or_default()
    }
}
