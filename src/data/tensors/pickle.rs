//! Python's pickle format, read as a description: a call is recorded, never made.
//!
//! Objects lie in one list and refer to each other by index, so memory stays in proportion to the input whatever it
//! shares or nests. (candle's reader copies shared objects, allocates whatever length a damaged file claims, and reads
//! no file from before PyTorch 1.6.)

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

/// The opcode that every binary pickle starts with.
pub const PROTOCOL: u8 = 0x80;

/// An object's place in its [`Pickle`].
pub type ObjectId = usize;

pub enum Object<'a> {
    None,
    Integer(i64),
    Text(&'a [u8]),
    /// A class or function, by its name within its module.
    Global(&'a [u8]),
    /// A tuple or a list.
    Sequence(Vec<ObjectId>),
    /// Keys and values in turn.
    Dictionary(Vec<ObjectId>),
    /// `items` are those set on the result, as for an `OrderedDict`.
    Call {
        callee: ObjectId,
        arguments: ObjectId,
        items: Vec<ObjectId>,
    },
    /// A reference to data outside the pickle.
    Persistent(ObjectId),
    /// A value that no index of tensors depends on.
    Other,
}

pub struct Pickle<'a> {
    pub objects: Vec<Object<'a>>,
    pub root: ObjectId,
}

impl<'a> Pickle<'a> {
    /// Reads one pickle from the front of `input`, and leaves the rest.
    pub fn read(input: &mut &'a [u8]) -> Result<Self> {
        let mut machine = Machine { input, ..Machine::default() };
        loop {
            match machine.bytes(1)?[0] {
                b'.' => break,
                opcode => machine.step(opcode)?,
            }
        }
        *input = machine.input;
        Ok(Self { root: machine.pop()?, objects: machine.objects })
    }

    pub fn sequence(&self, id: ObjectId) -> Result<&[ObjectId]> {
        let Object::Sequence(items) = &self.objects[id] else { bail!("a list is missing from its index") };
        Ok(items)
    }

    pub fn text(&self, id: ObjectId) -> Result<&'a str> {
        let (Object::Text(text) | Object::Global(text)) = self.objects[id] else {
            bail!("a name is missing from its index")
        };
        Ok(str::from_utf8(text)?)
    }

    pub fn size(&self, id: ObjectId) -> Result<usize> {
        let Object::Integer(value) = self.objects[id] else { bail!("a number is missing from its index") };
        usize::try_from(value).with_context(|| format!("its index gives {value} as a size"))
    }
}

#[derive(Default)]
struct Machine<'a> {
    input: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<ObjectId>,
    marks: Vec<usize>,
    memo: HashMap<usize, ObjectId>,
}

impl<'a> Machine<'a> {
    /// The opcodes' names are those of Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Result<()> {
        let object = match opcode {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Other,                         // NEWTRUE, NEWFALSE
            b'G' => self.bytes(8).map(|_| Object::Other)?,        // BINFLOAT
            b'K' => Object::Integer(self.number(1)? as i64),      // BININT1
            b'M' => Object::Integer(self.number(2)? as i64),      // BININT2
            b'J' => integer(self.bytes(4)?),                      // BININT
            0x8a => integer(self.counted(1)?),                    // LONG1
            0x8c | b'U' | b'C' => Object::Text(self.counted(1)?), // SHORT_BINUNICODE, SHORT_BINSTRING, SHORT_BINBYTES
            b'X' | b'T' | b'B' => Object::Text(self.counted(4)?), // BINUNICODE, BINSTRING, BINBYTES
            b')' | b']' => Object::Sequence(Vec::new()),          // EMPTY_TUPLE, EMPTY_LIST
            b'}' => Object::Dictionary(Vec::new()),               // EMPTY_DICT
            b't' => Object::Sequence(self.pop_marked()?),         // TUPLE
            0x85..=0x87 => Object::Sequence(self.pop_last(usize::from(opcode - 0x84))?), // TUPLE1 to TUPLE3
            b'Q' => Object::Persistent(self.pop()?),              // BINPERSID
            // GLOBAL
            b'c' => {
                self.line()?;
                Object::Global(self.line()?)
            }
            // STACK_GLOBAL
            0x93 => {
                let name = self.pop_last(2)?[1];
                let Object::Text(name) = self.objects[name] else { bail!("its index has a class without a name") };
                Object::Global(name)
            }
            // REDUCE, NEWOBJ
            b'R' | 0x81 => Object::Call { arguments: self.pop()?, callee: self.pop()?, items: Vec::new() },
            _ => return self.rearrange(opcode),
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Ok(())
    }

    /// The opcodes that make no new object.
    fn rearrange(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            PROTOCOL => self.bytes(1).map(drop),
            0x95 => self.bytes(8).map(drop),                               // FRAME
            b'b' => self.pop().map(drop), // BUILD sets attributes, which hold no weights
            b'a' => self.pop_last(1).and_then(|items| self.extend(items)), // APPEND
            b's' => self.pop_last(2).and_then(|items| self.extend(items)), // SETITEM
            b'e' | b'u' => self.pop_marked().and_then(|items| self.extend(items)), // APPENDS, SETITEMS
            b'q' => self.number(1).and_then(|key| self.remember(key)), // BINPUT
            b'r' => self.number(4).and_then(|key| self.remember(key)), // LONG_BINPUT
            0x94 => self.remember(self.memo.len()), // MEMOIZE
            b'h' => self.number(1).and_then(|key| self.recall(key)), // BINGET
            b'j' => self.number(4).and_then(|key| self.recall(key)), // LONG_BINGET
            // MARK
            b'(' => {
                self.marks.push(self.stack.len());
                Ok(())
            }
            _ => bail!("its index has the unexpected pickle opcode {opcode:#04x}"),
        }
    }

    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.input.split_off(..count).context("it ends within its index")
    }

    fn number(&mut self, width: usize) -> Result<usize> {
        Ok(self.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.number(width)?;
        self.bytes(count)
    }

    fn line(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(b'\n', self.input).unwrap_or(self.input.len());
        Ok(&self.bytes(length + 1)?[..length])
    }

    fn top(&self) -> Result<ObjectId> {
        self.stack.last().copied().context(MALFORMED)
    }

    fn pop(&mut self) -> Result<ObjectId> {
        self.stack.pop().context(MALFORMED)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<ObjectId>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).context(MALFORMED)?))
    }

    fn pop_marked(&mut self) -> Result<Vec<ObjectId>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_last(count.context(MALFORMED)?)
    }

    fn extend(&mut self, more: Vec<ObjectId>) -> Result<()> {
        let top = self.top()?;
        match &mut self.objects[top] {
            Object::Sequence(items) | Object::Dictionary(items) | Object::Call { items, .. } => items.extend(more),
            _ => bail!(MALFORMED),
        }
        Ok(())
    }

    fn remember(&mut self, key: usize) -> Result<()> {
        self.memo.insert(key, self.top()?);
        Ok(())
    }

    fn recall(&mut self, key: usize) -> Result<()> {
        self.stack.push(*self.memo.get(&key).context(MALFORMED)?);
        Ok(())
    }
}

const MALFORMED: &str = "its index is malformed";

/// A signed little-endian integer. One beyond 64 bits is no size, so its value is not kept.
fn integer(bytes: &[u8]) -> Object<'static> {
    let is_negative = bytes.last().is_some_and(|&byte| byte >= 0x80);
    let mut padded = [if is_negative { 0xff } else { 0 }; 8];
    let Some(low) = padded.get_mut(..bytes.len()) else { return Object::Other };
    low.copy_from_slice(bytes);
    Object::Integer(i64::from_le_bytes(padded))
}
