//! Python's pickle, protocols 2 to 5, as inert data. A call is only written down, so nothing is imported or run.
//! The codes are those of CPython's `pickletools`.

use super::{ImportError, damaged};
use std::collections::HashMap;

/// Far above the 100,000 of the deepest network with its optimiser's state.
const MAX_STEPS: usize = 1 << 20;

/// An index into [`Pickle::objects`]. Objects refer to each other by these, so sharing and cycles cost nothing.
pub type Id = usize;

pub enum Object<'a> {
    Integer(i64),
    Text(&'a [u8]),
    /// A function or class, without its module.
    Name(&'a [u8]),
    /// Or a tuple.
    List(Vec<Id>),
    /// A dictionary, or a call with its arguments. Either may be given items: a key and a value in turn.
    Built {
        call: Option<[Id; 2]>,
        items: Vec<Id>,
    },
    /// Stands for data that is stored elsewhere.
    Persistent(Id),
    Other,
}

pub struct Pickle<'a> {
    pub objects: Vec<Object<'a>>,
    pub root: Id,
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Pickle<'a> {
    /// Takes one pickle off the start of the bytes.
    pub fn read(bytes: &mut &'a [u8]) -> Result<Self, ImportError> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        for _ in 0..MAX_STEPS {
            let code = machine.number(1).ok_or_else(|| damaged("its pickle has no end"))? as u8;
            if let (b'.', Some(&root)) = (code, machine.stack.last()) {
                *bytes = machine.rest;
                return Ok(Self { objects: machine.objects, root });
            }
            machine.step(code).ok_or_else(|| damaged(format!("its pickle fails at the code {code:#04x}")))?;
        }
        Err(ImportError::OtherNetwork(format!("its pickle has over {MAX_STEPS} steps")))
    }

    pub fn list(&self, id: Id) -> Option<&[Id]> {
        if let Object::List(items) = &self.objects[id] { Some(items) } else { None }
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        if let Object::Text(text) | Object::Name(text) = self.objects[id] { str::from_utf8(text).ok() } else { None }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        if let Object::Integer(number) = self.objects[id] { number.try_into().ok() } else { None }
    }
}

impl<'a> Machine<'a> {
    fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..count.try_into().ok()?)
    }

    fn number(&mut self, bytes: u64) -> Option<u64> {
        Some(self.bytes(bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// After their length, which has so many bytes.
    fn counted(&mut self, bytes: u64) -> Option<&'a [u8]> {
        self.number(bytes).and_then(|count| self.bytes(count))
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let length = self.rest.iter().position(|&byte| byte == b'\n')?;
        Some(&self.bytes(length as u64 + 1)?[..length])
    }

    /// So many, or else all since the last mark.
    fn pop(&mut self, count: Option<usize>) -> Option<Vec<Id>> {
        let start = count.map_or_else(|| self.marks.pop(), |count| self.stack.len().checked_sub(count))?;
        (start <= self.stack.len()).then(|| self.stack.split_off(start))
    }

    fn add_items(&mut self, count: Option<usize>) -> Option<()> {
        let more = self.pop(count)?;
        if let Object::List(items) | Object::Built { items, .. } = &mut self.objects[*self.stack.last()?] {
            items.extend(more);
        }
        Some(())
    }

    fn remember(&mut self, key: u64) -> Option<()> {
        self.memo.insert(key, *self.stack.last()?);
        Some(())
    }

    fn step(&mut self, code: u8) -> Option<()> {
        let object = match code {
            // PROTO, FRAME, MARK, and BUILD, whose state is dropped.
            0x80 => return self.bytes(1).map(drop),
            0x95 => return self.bytes(8).map(drop),
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            b'b' => return self.stack.pop().map(drop),
            // BINPUT, LONG_BINPUT, MEMOIZE, BINGET, LONG_BINGET.
            b'q' | b'r' => return self.number(if code == b'q' { 1 } else { 4 }).and_then(|key| self.remember(key)),
            0x94 => return self.remember(self.memo.len() as u64),
            b'h' | b'j' => {
                let key = self.number(if code == b'h' { 1 } else { 4 })?;
                return self.memo.get(&key).map(|&id| self.stack.push(id));
            }
            // APPEND, SETITEM, APPENDS, SETITEMS, ADDITEMS.
            b'a' => return self.add_items(Some(1)),
            b's' => return self.add_items(Some(2)),
            b'e' | b'u' | 0x90 => return self.add_items(None),
            // BININT1, BININT2, BININT.
            b'K' => Object::Integer(self.number(1)? as i64),
            b'M' => Object::Integer(self.number(2)? as i64),
            b'J' => Object::Integer((self.number(4)? as i32).into()),
            // SHORT_BINUNICODE, SHORT_BINSTRING, BINUNICODE, BINSTRING.
            0x8c | b'U' => Object::Text(self.counted(1)?),
            b'X' | b'T' => Object::Text(self.counted(4)?),
            // GLOBAL, STACK_GLOBAL.
            b'c' => Object::Name(self.line().and_then(|_module| self.line())?),
            0x93 => match self.pop(Some(2)).map(|ids| &self.objects[ids[1]])? {
                &Object::Text(name) => Object::Name(name),
                _ => return None,
            },
            // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET, TUPLE, TUPLE1 to TUPLE3.
            b')' | b']' | 0x8f => Object::List(Vec::new()),
            b't' => Object::List(self.pop(None)?),
            0x85..=0x87 => Object::List(self.pop(Some(usize::from(code - 0x84)))?),
            // EMPTY_DICT, REDUCE, NEWOBJ, BINPERSID.
            b'}' => Object::Built { call: None, items: Vec::new() },
            b'R' | 0x81 => Object::Built { call: self.pop(Some(2))?.try_into().ok(), items: Vec::new() },
            b'Q' => Object::Persistent(self.stack.pop()?),
            // NONE, NEWTRUE, NEWFALSE, BINFLOAT, LONG1, SHORT_BINBYTES, BINBYTES.
            b'N' | 0x88 | 0x89 => Object::Other,
            b'G' => self.bytes(8).map(|_| Object::Other)?,
            0x8a | b'C' => self.counted(1).map(|_| Object::Other)?,
            b'B' => self.counted(4).map(|_| Object::Other)?,
            _ => return None,
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Some(())
    }
}
