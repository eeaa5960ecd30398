//! The tokens of the cipher language, and faults that point at the text.

use crate::cipher::CipherError;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use winnow::Parser;
use winnow::ascii::alphanumeric1;
use winnow::combinator::{opt, preceded};
use winnow::error::EmptyError;
use winnow::stream::Offset;
use winnow::token::{one_of, take_while};

/// Something wrong with `at`, a part of the source.
#[derive(Debug)]
pub struct Fault<'a> {
    pub at: &'a str,
    pub message: String,
}

pub type Parsed<'a, T> = Result<T, Fault<'a>>;

pub fn fault<T>(at: &str, message: impl ToString) -> Parsed<'_, T> {
    Err(Fault { at, message: message.to_string() })
}

impl Fault<'_> {
    /// As a compiler shows it. It lies in one of these texts, each with a name such as its path.
    pub fn render(&self, texts: &[(&str, &str)]) -> CipherError {
        let holds =
            |(text, _): &&(&str, &str)| self.at.as_ptr().addr().wrapping_sub(text.as_ptr().addr()) <= text.len();
        let Some(&(source, origin)) = texts.iter().find(holds) else { return CipherError::Text(self.message.clone()) };
        let start = self.at.offset_from(&source);
        let mark = AnnotationKind::Primary.span(start..start + self.at.len());
        let snippet = Snippet::source(source).path(origin).annotation(mark);
        let report = Level::ERROR.no_name().primary_title(&self.message).element(snippet);
        CipherError::Text(Renderer::plain().render(&[report]))
    }
}

/// What `parser` matches after any spaces, if it does.
pub fn token<'a, T>(input: &mut &'a str, parser: impl Parser<&'a str, T, EmptyError>) -> Option<&'a str> {
    opt(preceded(take_while(0.., char::is_whitespace), parser.take())).parse_next(input).ok().flatten()
}

/// A fault at the next character.
pub fn expected<'a, T>(input: &'a str, what: &str) -> Parsed<'a, T> {
    let rest = input.trim_start();
    let advice = advice(rest).map(|advice| format!("; {advice}")).unwrap_or_default();
    fault(&rest[..rest.ceil_char_boundary(1)], format!("expected {what}{advice}"))
}

/// For text that has the habits of a paper, or of another language.
pub fn advice(text: &str) -> Option<&'static str> {
    let habits = [
        (
            text.contains(|c: char| !c.is_ascii() && !c.is_whitespace()),
            "this has a typeset symbol; type letters, and ^ + - & | <<< >> || and the like",
        ),
        (text.starts_with(['/', '*']) || text.contains("//"), "a comment starts with #"),
        (text.contains(":="), "a plain = sets a word"),
        (text.starts_with("for "), "there are no loops; write the steps out, or call a function for each"),
        (
            text.starts_with(['{', '[']),
            "a list is flat, and in square brackets under `constants:`; write a matrix as a statement",
        ),
    ];
    habits.into_iter().find_map(|(has_it, advice)| has_it.then_some(advice))
}

/// The runs of letters, digits and underscores.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

pub fn symbol<'a>(input: &mut &'a str, symbol: &'static str) -> Parsed<'a, &'a str> {
    token(input, symbol).map_or_else(|| expected(input, &format!("`{symbol}`")), Ok)
}

pub fn end<'a>(input: &'a str, or_else: &str) -> Parsed<'a, ()> {
    if input.trim_start().is_empty() { Ok(()) } else { expected(input, &format!("{or_else}the end of the line")) }
}

/// Letters, digits and underscores, and then any primes.
pub fn name<'a>(input: &mut &'a str) -> Parsed<'a, &'a str> {
    let letters = ('a'..='z', 'A'..='Z', '_');
    let name = (one_of(letters.clone()), take_while(0.., (letters, '0'..='9')), take_while(0.., '\''));
    token(input, name).map_or_else(|| expected(input, "a name"), Ok)
}

/// The name `word` and no longer one.
pub fn keyword<'a>(input: &mut &'a str, word: &str) -> Option<&'a str> {
    let mut rest = *input;
    name(&mut rest).ok().filter(|&found| found == word).inspect(|_| *input = rest)
}

/// Decimal, or after `0x` or `0b`.
pub fn number<'a>(input: &mut &'a str) -> Parsed<'a, i128> {
    let Some(text) = token(input, alphanumeric1) else { return expected(input, "a number") };
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        Some(_) if text.starts_with('0') => {
            return fault(text, "this could be hex or decimal; put 0x before it, or drop the leading zero");
        }
        _ if !text.bytes().all(|digit| digit.is_ascii_digit())
            && text.bytes().all(|digit| digit.is_ascii_hexdigit()) =>
        {
            return fault(text, format!("hex needs 0x before each number, as in 0x{text}"));
        }
        _ => (text, 10),
    };
    i128::from_str_radix(digits, radix)
        .or_else(|_| fault(text, "a number has up to 127 bits, and is decimal, or hex after 0x, or binary after 0b"))
}

/// What was read since `start`.
pub fn since<'a>(start: &'a str, input: &str) -> &'a str {
    start[..start.len() - input.len()].trim()
}

/// One or more items with commas between them.
pub fn list<'a, T>(input: &mut &'a str, mut item: impl FnMut(&mut &'a str) -> Parsed<'a, T>) -> Parsed<'a, Vec<T>> {
    let mut items = vec![item(input)?];
    while token(input, ',').is_some() {
        items.push(item(input)?);
    }
    Ok(items)
}
