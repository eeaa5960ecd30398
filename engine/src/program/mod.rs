//! Straight-line programs over 32-bit values. Ciphers, the generator and input words all become one.

mod builder;
mod runner;
#[cfg(test)]
mod tests;

pub use builder::{Builder, word_mask};
pub use runner::Runner;

/// The result of an operation: its index in [`Program::ops`].
pub type Value = usize;

/// One operation. Arithmetic wraps at 32 bits; narrower words are masked by whoever builds the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Input(usize),
    Constant(u32),
    Binary(Binary, Value, Value),
    /// By 1 to 31 bits.
    ShiftLeft(Value, u32),
    /// By 1 to 31 bits.
    ShiftRight(Value, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Xor,
    And,
    Or,
    Add,
    Subtract,
    Multiply,
    /// The divisor is never zero.
    Divide,
    /// 1 where the left value is below the right one, else 0.
    Below,
}

impl Op {
    /// The same operation on other values.
    fn with_operands(self, mut replace: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Input(_) | Self::Constant(_) => self,
            Self::Binary(binary, left, right) => Self::Binary(binary, replace(left), replace(right)),
            Self::ShiftLeft(value, by) => Self::ShiftLeft(replace(value), by),
            Self::ShiftRight(value, by) => Self::ShiftRight(replace(value), by),
        }
    }

    fn operands(self) -> impl Iterator<Item = Value> {
        let operands = match self {
            Self::Input(_) | Self::Constant(_) => [None, None],
            Self::Binary(_, left, right) => [Some(left), Some(right)],
            Self::ShiftLeft(value, _) | Self::ShiftRight(value, _) => [Some(value), None],
        };
        operands.into_iter().flatten()
    }
}

impl Binary {
    #[inline(always)]
    fn apply(self, left: u32, right: u32) -> u32 {
        match self {
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            // The runner's unused lanes may hold zero.
            Self::Divide => left.checked_div(right).unwrap_or(0),
            Self::Below => u32::from(left < right),
        }
    }

    fn commutes(self) -> bool {
        !matches!(self, Self::Subtract | Self::Divide | Self::Below)
    }
}

/// Each operation reads only earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub inputs: usize,
    pub ops: Vec<Op>,
    pub outputs: Vec<Value>,
}

impl Program {
    /// As two programs, for many runs in which the first `columns` inputs stay the same. The first reads those.
    /// The second reads its outputs and then the other inputs, and gives what this one gives.
    pub fn hoisted(&self, columns: usize) -> (Self, Self) {
        let mut is_late: Vec<bool> = Vec::with_capacity(self.ops.len());
        for &op in &self.ops {
            is_late.push(matches!(op, Op::Input(index) if index >= columns) || op.operands().any(|it| is_late[it]));
        }
        let (mut shared, mut ops, mut places) = (Vec::new(), Vec::new(), vec![None; self.ops.len()]);
        // A shared value is loaded where it is first needed, so that few are held at once.
        let mut place = |value: Value, ops: &mut Vec<Op>, places: &mut [Option<Value>]| {
            *places[value].get_or_insert_with(|| {
                ops.push(match self.ops[value] {
                    constant @ Op::Constant(_) => constant,
                    _ => {
                        shared.push(value);
                        Op::Input(shared.len() - 1)
                    }
                });
                ops.len() - 1
            })
        };
        let mut others = Vec::new();
        for (value, &op) in self.ops.iter().enumerate().filter(|&(value, _)| is_late[value]) {
            let op = op.with_operands(|operand| place(operand, &mut ops, &mut places));
            others.extend(matches!(op, Op::Input(_)).then_some(ops.len()));
            places[value] = Some(ops.len());
            ops.push(op);
        }
        let outputs = self.outputs.iter().map(|&output| place(output, &mut ops, &mut places)).collect();
        for other in others {
            if let Op::Input(index) = &mut ops[other] {
                *index = *index - columns + shared.len();
            }
        }
        let (second, mut builder) =
            (Self { inputs: shared.len() + self.inputs - columns, ops, outputs }, Builder::default());
        let mut inputs = builder.inputs(columns);
        inputs.resize(self.inputs, builder.constant(0));
        let shared = builder.inline(&Self { outputs: shared, ..self.clone() }, &inputs);
        (builder.finish(&shared), second)
    }

    /// The outputs for one set of inputs. [`Runner`] does many at once.
    pub fn evaluate(&self, inputs: &[u32]) -> Vec<u32> {
        assert_eq!(inputs.len(), self.inputs);
        let mut values: Vec<u32> = Vec::with_capacity(self.ops.len());
        for &op in &self.ops {
            values.push(match op {
                Op::Input(index) => inputs[index],
                Op::Constant(constant) => constant,
                Op::Binary(binary, left, right) => binary.apply(values[left], values[right]),
                Op::ShiftLeft(value, by) => values[value] << by,
                Op::ShiftRight(value, by) => values[value] >> by,
            });
        }
        self.outputs.iter().map(|&output| values[output]).collect()
    }
}
