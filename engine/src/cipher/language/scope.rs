//! Reads statements into a graph.

use super::constants::{Constants, Words, width};
use super::expression::operator;
use super::operators::Term;
use super::syntax::{Parsed, end, fault, keyword, list, name, names, since, symbol, token};
use crate::cipher::graph::{Graph, Node, Wire, Word};
use std::collections::BTreeMap;
use winnow::combinator::alt;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    /// It keeps its width.
    State,
    Temporary,
}

pub struct Binding<'a> {
    pub term: Term,
    pub access: Access,
    /// Where it was last set, if nothing has read it since.
    unread: Option<&'a str>,
}

/// Which run of a section this is.
#[derive(Clone, Copy)]
pub struct Moment {
    pub round: usize,
    /// Where the section may ask.
    pub is_last: Option<bool>,
}

/// A graph under construction, and the names of its words.
pub struct Scope<'a, 'c> {
    pub graph: Graph,
    pub constants: &'c Constants<'a>,
    pub bindings: BTreeMap<String, Binding<'a>>,
    pub moment: Option<Moment>,
    /// Whether anything has read `last`.
    pub asks_last: bool,
}

impl<'a, 'c> Scope<'a, 'c> {
    /// With the wires of so many inputs.
    pub fn new(constants: &'c Constants<'a>, inputs: usize) -> (Self, Word) {
        let (graph, wires) = Graph::new(inputs);
        (Self { graph, constants, bindings: BTreeMap::new(), moment: None, asks_last: false }, wires)
    }

    /// The graph of statements that change `state` and may read `given`, and whether they ask for `last`.
    pub fn section(
        constants: &'c Constants<'a>,
        lines: &[&'a str],
        [state, given]: [&Words<'a>; 2],
        moment: Moment,
    ) -> Parsed<'a, (Graph, bool)> {
        let (mut scope, wires) = Self::new(constants, width(state) + width(given));
        constants.spend(wires.len(), lines.first().unwrap_or(&constants.block[0].0))?;
        scope.moment = Some(moment);
        scope.bind_words(state, "", &wires, Access::State);
        scope.bind_words(given, "", &wires[width(state)..], Access::ReadOnly);
        lines.iter().try_for_each(|line| scope.statement(line, 0))?;
        scope.check_all_read()?;
        let outputs = state.iter().flat_map(|(name, _)| scope.bindings[*name].term.wires()).copied().collect();
        Ok((scope.graph.giving(outputs), scope.asks_last))
    }

    pub fn bind(&mut self, name: &str, term: Term, access: Access) {
        self.bindings.insert(name.into(), Binding { term, access, unread: None });
    }

    pub fn bind_words(&mut self, words: &Words, suffix: &str, mut wires: &[Wire], access: Access) {
        for &(name, bits) in words {
            let own = wires.split_off(..bits).expect("each word has its wires");
            self.bind(&format!("{name}{suffix}"), Term::Word(own.into()), access);
        }
    }

    /// A name that is set in vain is most often a slip of the pen.
    pub fn check_all_read(&self) -> Parsed<'a, ()> {
        let Some(name) = self.bindings.values().find_map(|binding| binding.unread) else { return Ok(()) };
        let state = self.bindings.iter().filter(|(_, binding)| binding.access == Access::State);
        let state: Vec<&str> = state.map(|(name, _)| name.as_str()).collect();
        fault(name, format!("`{name}` is set and never read; the words here are {}", state.join(", ")))
    }

    pub fn read(&mut self, name: &'a str) -> Parsed<'a, Term> {
        match (self.bindings.get_mut(name), name, self.moment) {
            (Some(binding), ..) => {
                binding.unread = None;
                self.constants.spend(binding.term.wires().len(), name)?;
                Ok(binding.term.clone())
            }
            (_, "i", Some(moment)) => Ok(Term::computed(moment.round as i128)),
            (_, "last", Some(Moment { is_last: Some(is_last), .. })) => {
                self.asks_last = true;
                Ok(Term::computed(is_last.into()))
            }
            _ => {
                let known = self.bindings.keys().map(String::as_str).chain(self.constants.named.keys().copied());
                let known: Vec<&str> = known.take(24).collect();
                let known = if known.is_empty() { String::new() } else { format!("; there are {}", known.join(", ")) };
                fault(name, format!("`{name}` is not known here{known}"))
            }
        }
    }

    pub fn push(&mut self, node: Node, at: &'a str) -> Parsed<'a, Word> {
        self.constants.spend(node.cost() + 8, at)?;
        Ok(self.graph.push(node))
    }

    /// An assignment, perhaps with `if CONDITION` after it.
    pub fn statement(&mut self, line: &'a str, depth: usize) -> Parsed<'a, ()> {
        self.constants.spend(line.len(), line)?;
        let Some(word) = names(line).find(|&name| name == "if") else { return self.assignment(line, depth) };
        let (assignment, condition) = line.split_at(word.as_ptr().addr() - line.as_ptr().addr());
        if assignment.is_empty() {
            return fault(word, "a condition follows its statement, as in `x ^= 1 if i % 2 == 0`");
        }
        if self.condition(&condition[word.len()..], depth)? {
            return self.assignment(assignment, depth);
        }
        for name in names(line) {
            self.bindings.get_mut(name).into_iter().for_each(|binding| binding.unread = None);
        }
        Ok(())
    }

    fn condition(&mut self, mut text: &'a str, depth: usize) -> Parsed<'a, bool> {
        let (input, what, any) = (&mut text, "a condition", [i128::MIN, i128::MAX]);
        let is_negated = keyword(input, "not").is_some();
        let left = self.number_within(input, depth, what, any)?;
        let holds = match token(input, alt(("==", "!=", "<=", ">=", "<", ">"))) {
            None => left != 0,
            Some(comparison) => match left.cmp(&self.number_within(input, depth, what, any)?) {
                std::cmp::Ordering::Equal => comparison.ends_with('=') && comparison != "!=",
                order => comparison.starts_with(['!', if order.is_lt() { '<' } else { '>' }]),
            },
        };
        end(input, "a comparison or ").map(|()| holds != is_negated)
    }

    /// `a = e`, `a ^= e` and the like, or `a, b = e, f`, which reads all before it sets any.
    fn assignment(&mut self, line: &'a str, depth: usize) -> Parsed<'a, ()> {
        let input = &mut { line };
        let targets = list(input, |input| self.target(input, depth))?;
        let operator = if targets.len() == 1 { operator(input) } else { None };
        symbol(input, "=")?;
        let mut terms = list(input, |input| self.expression(input, depth))?;
        end(input, "an operator or ")?;
        if let (Some(operator), [right]) = (operator, &mut terms[..]) {
            let old = self.expression(&mut { targets[0].written }, depth)?;
            *right = self.apply(operator, old, right.clone())?;
        }
        // One wide word, such as a function's results, is dealt out from the left.
        if let ([Term::Word(word)], 2..) = (&terms[..], targets.len()) {
            let widths = targets.iter().map(|target| self.width_of(target).unwrap_or(word.len() / targets.len()));
            let (widths, mut rest) = (widths.collect::<Vec<_>>(), &word[..]);
            if widths.iter().sum::<usize>() == word.len() && !widths.contains(&0) {
                terms = widths.iter().filter_map(|&bits| Some(Term::Word(rest.split_off(..bits)?.into()))).collect();
            }
        }
        if terms.len() != targets.len() {
            return fault(line, format!("{} names on the left, but {} on the right", targets.len(), terms.len()));
        }
        self.constants.spend(targets.len() * targets.len(), line)?;
        for (index, (target, term)) in targets.iter().zip(terms).enumerate() {
            if targets[..index].iter().any(|other| other.overlaps(target)) {
                return fault(target.written, format!("`{}` is set twice at once", target.name));
            }
            self.set(target, term)?;
        }
        Ok(())
    }

    fn target(&mut self, input: &mut &'a str, depth: usize) -> Parsed<'a, Target<'a>> {
        let (start, name) = (*input, name(input)?);
        let part = match token(input, '[') {
            Some(_) => {
                let bits = self.read(name)?.wires().len();
                Some(self.slice(input, depth, bits)?)
            }
            None => None,
        };
        Ok(Target { written: since(start, input), name, part })
    }

    /// Where it is fixed.
    fn width_of(&self, target: &Target) -> Option<usize> {
        let state = self.bindings.get(target.name).filter(|binding| binding.access == Access::State);
        target.part.as_ref().map(ExactSizeIterator::len).or(state.map(|binding| binding.term.wires().len()))
    }

    fn set(&mut self, target: &Target<'a>, mut term: Term) -> Parsed<'a, ()> {
        let (name, old) = (target.name, self.bindings.get(target.name));
        let access = old.map_or(Access::Temporary, |binding| binding.access);
        if access == Access::ReadOnly || self.constants.check_free(name).is_err() {
            return fault(name, format!("`{name}` cannot change here"));
        }
        if let Some(bits) = self.width_of(target) {
            term = Term::Word(term.fitted(bits, target.written)?);
        }
        if let (Some(part), Some(old)) = (&target.part, old) {
            let mut word = old.term.wires().to_vec();
            word[part.clone()].copy_from_slice(term.wires());
            term = Term::Word(word);
        }
        self.bindings
            .insert(name.into(), Binding { term, access, unread: (access == Access::Temporary).then_some(name) });
        Ok(())
    }
}

struct Target<'a> {
    written: &'a str,
    name: &'a str,
    /// Its wires, counted from the highest, where it is a slice.
    part: Option<std::ops::Range<usize>>,
}

impl Target<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        let parts = self.part.as_ref().zip(other.part.as_ref());
        self.name == other.name && parts.is_none_or(|(own, other)| own.start < other.end && other.start < own.end)
    }
}
