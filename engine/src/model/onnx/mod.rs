//! A network as an ONNX graph, from the bits of a pair to its score and logit. The input words are part of it.

mod proto;

use super::Model;
use crate::network::{Activation, Family, Form, Layer, Padding};
use crate::program::{Binary, Op};
use prost::Message;
use proto::{Attribute, Graph, Kind};

/// The first with bitwise operations.
const OPSET: i64 = 18;

impl Model {
    /// `bits` has a row for each sample, with a byte for each bit of its pairs. `score` and `logit` have a number.
    pub fn to_onnx(&self) -> Vec<u8> {
        let (mut graph, architecture) = (Graph::default(), self.network.architecture());
        let (layout, shape) = (architecture.layout(), &architecture.shape);
        let (words, positions) = (architecture.words as i64, architecture.positions as i64);
        let bits = self.input_bits(&mut graph);
        // Channels come before positions, and the pairs of a sample are the rows of a grid.
        let mut value = if shape.family == Family::Dbitnet {
            let (column, half) = (graph.reshape(&bits, &[-1, 1, words * positions]), graph.floats(&[], &[0.5]));
            let centred = graph.node("Sub", &[&column, &half], []);
            graph.node("Div", &[&centred, &half], [])
        } else if shape.pairs > 1 {
            let grid = graph.reshape(&bits, &[-1, shape.pairs as i64, words, positions]);
            graph.node("Transpose", &[&grid], [Attribute::list("perm", &[0, 2, 1, 3])])
        } else {
            graph.reshape(&bits, &[-1, words, positions])
        };
        let (tower, mut results) = (layout.layers.len() - shape.head.len(), Vec::<String>::new());
        for (index, layer) in layout.layers.iter().enumerate() {
            if index == tower {
                let order: &[i64] = if shape.pairs > 1 { &[0, 2, 3, 1] } else { &[0, 2, 1] };
                let by_position = graph.node("Transpose", &[&value], [Attribute::list("perm", order)]);
                value = graph.node("Flatten", &[&by_position], []);
            }
            let (kernel, bias) = self.network.folded(layer);
            let sums = if index < tower {
                convolve(&mut graph, &value, layer, &kernel, &bias)
            } else {
                dense(&mut graph, &value, &kernel, &bias)
            };
            let mut result = activated(&mut graph, &sums, layer.activation);
            if let Some(added) = layer.skip.map(|skip| &results[skip]).or(layer.adds_input().then_some(&value)) {
                result = graph.node("Add", &[&result, added], []);
            }
            if layer.form != Form::NormFirst {
                let [scales, shifts] = self.network.norm(layer).map(|part| graph.floats(&[layer.outputs, 1], &part));
                let scaled = graph.node("Mul", &[&result, &scales], []);
                result = graph.node("Add", &[&scaled, &shifts], []);
            }
            results.push(result.clone());
            value = result;
        }
        let values = self.network.values();
        let column = dense(&mut graph, &value, &values[layout.output_kernel], &values[layout.output_bias..]);
        let logit = graph.reshape(&column, &[-1]);
        let score = graph.node("Sigmoid", &[&logit], []);
        graph.input("bits", shape.pairs * 2 * self.setting.notation().block_bits());
        graph.output("score", &score);
        graph.output("logit", &logit);
        let setting = serde_json::to_string(&self.setting).expect("a setting is plain data");
        graph.into_model(OPSET, self.setting.to_string(), setting).encode_to_vec()
    }

    /// The bits of the input words, as floats, pair by pair.
    fn input_bits(&self, graph: &mut Graph) -> String {
        let (program, bits) = (self.setting.inputs().program(), self.setting.notation().bits);
        if program.outputs.iter().map(|&output| program.ops[output]).eq((0..program.inputs).map(Op::Input)) {
            return graph.cast("bits", Kind::Float);
        }
        // Runtimes have all operations for int64, but few for uint32.
        let places = graph.integers(&[bits], &Vec::from_iter((0..bits).rev().map(|bit| 1 << bit)));
        let [one, last] = [1, -1].map(|number| graph.integers(&[1], &[number]));
        let wide = graph.cast("bits", Kind::Int64);
        let by_word = graph.reshape(&wide, &[-1, program.inputs as i64, bits as i64]);
        let weighted = graph.node("Mul", &[&by_word, &places], []);
        let words = graph.node("ReduceSum", &[&weighted, &last], []);
        let mut values = Vec::<String>::new();
        for &op in &program.ops {
            let mut constant = |number: i64| graph.integers(&[1], &[number]);
            let (kind, left, right) = match op {
                Op::Input(index) => ("Gather", words.clone(), constant(index as i64)),
                Op::Constant(number) => {
                    values.push(constant(number.into()));
                    continue;
                }
                Op::ShiftLeft(value, by) => ("Mul", values[value].clone(), constant(1 << by)),
                Op::ShiftRight(value, by) => ("Div", values[value].clone(), constant(1 << by)),
                Op::Binary(binary, left, right) => (operator(binary), values[left].clone(), values[right].clone()),
            };
            let result = graph.node(kind, &[&left, &right], (kind == "Gather").then(|| Attribute::integer("axis", 1)));
            values.push(match kind {
                "Add" | "Sub" | "Mul" => {
                    let mask = graph.integers(&[1], &[u32::MAX.into()]);
                    graph.node("BitwiseAnd", &[&result, &mask], [])
                }
                "Less" => graph.cast(&result, Kind::Int64),
                _ => result,
            });
        }
        // A word that is a constant still needs a value for each pair.
        let zero = graph.integers(&[1], &[0]);
        let column = graph.node("Gather", &[&words, &zero], [Attribute::integer("axis", 1)]);
        let zeros = graph.node("Mul", &[&column, &zero], []);
        let outputs =
            Vec::from_iter(program.outputs.iter().map(|&output| graph.node("Add", &[&zeros, &values[output]], [])));
        let inputs =
            graph.node("Concat", &Vec::from_iter(outputs.iter().map(String::as_str)), [Attribute::integer("axis", 1)]);
        let shifted = graph.node("Div", &[&inputs, &places], []);
        let bits = graph.node("BitwiseAnd", &[&shifted, &one], []);
        graph.cast(&bits, Kind::Float)
    }
}

fn operator(binary: Binary) -> &'static str {
    match binary {
        Binary::Xor => "BitwiseXor",
        Binary::And => "BitwiseAnd",
        Binary::Or => "BitwiseOr",
        Binary::Add => "Add",
        Binary::Subtract => "Sub",
        Binary::Multiply => "Mul",
        Binary::Divide => "Div",
        Binary::Below => "Less",
    }
}

fn convolve(graph: &mut Graph, input: &str, layer: &Layer, kernel: &[f32], bias: &[f32]) -> String {
    let Layer { inputs, outputs, taps, lead, dilation, width, positions, sources, .. } = *layer;
    let (rows, axes) = if layer.is_grid() { (taps.isqrt(), 2) } else { (1, 1) };
    let (before, reach) = (lead * dilation, (taps / rows - 1) * dilation);
    let (mut input, mut pads) =
        (input.to_owned(), [rows / 2, before, rows / 2, reach - before - (sources - positions)]);
    if layer.padding == Padding::Circular && reach > 0 {
        let places =
            Vec::from_iter((0..width + reach).map(|place| (place as i64 - before as i64).rem_euclid(width as i64)));
        let places = graph.integers(&[places.len()], &places);
        input = graph.node("Gather", &[&input, &places], [Attribute::integer("axis", -1)]);
        (pads[1], pads[3]) = (0, 0);
    }
    let weight = |at: usize| kernel[(at % taps * inputs + at / taps % inputs) * outputs + at / taps / inputs];
    let shape = [&[outputs, inputs], &[rows, taps / rows][2 - axes..]].concat();
    let (weights, bias) =
        (graph.floats(&shape, &Vec::from_iter((0..kernel.len()).map(weight))), graph.floats(&[outputs], bias));
    let pads = Vec::from_iter(pads.chunks(2).flat_map(|ends| &ends[2 - axes..]).map(|&pad| pad as i64));
    let attributes = [Attribute::list("pads", &pads), Attribute::list("dilations", &[1, dilation as i64][2 - axes..])];
    graph.node("Conv", &[&input, &weights, &bias], attributes)
}

fn dense(graph: &mut Graph, input: &str, kernel: &[f32], bias: &[f32]) -> String {
    let (kernel, bias) =
        (graph.floats(&[kernel.len() / bias.len(), bias.len()], kernel), graph.floats(&[bias.len()], bias));
    graph.node("Gemm", &[input, &kernel, &bias], [])
}

fn activated(graph: &mut Graph, sums: &str, activation: Activation) -> String {
    let rectified = graph.node("Relu", &[sums], []);
    if activation == Activation::Relu { rectified } else { graph.node("Sign", &[&rectified], []) }
}
