//! The messages of `onnx.proto` that we write, with their field numbers, and a graph to add nodes to.

use prost::Message;

/// That of ONNX 1.13, which brought opset 18.
const IR_VERSION: i64 = 8;

/// `TensorProto.DataType`
#[derive(Clone, Copy)]
pub enum Kind {
    Float = 1,
    Uint8 = 2,
    Int64 = 7,
}

#[derive(Message)]
pub struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(string, tag = 2)]
    producer_name: String,
    #[prost(string, tag = 6)]
    doc_string: String,
    #[prost(message, required, tag = 7)]
    graph: Graph,
    #[prost(message, required, tag = 8)]
    opset_import: Opset,
    #[prost(message, required, tag = 14)]
    metadata_props: Entry,
}

#[derive(Message)]
struct Opset {
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    outputs: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, tag = 2)]
    output: String,
    #[prost(string, tag = 4)]
    op_type: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, optional, tag = 3)]
    number: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = 8)]
    integers: Vec<i64>,
    /// `AttributeType`
    #[prost(int32, tag = 20)]
    kind: i32,
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(bytes, tag = 9)]
    raw_data: Vec<u8>,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, required, tag = 2)]
    of_type: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = 1)]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    elem_type: i32,
    #[prost(message, required, tag = 2)]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = 1)]
    dims: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = 1)]
    value: Option<i64>,
    #[prost(string, optional, tag = 2)]
    param: Option<String>,
}

impl Attribute {
    pub fn integer(name: &str, value: i64) -> Self {
        Self { name: name.into(), number: Some(value), integers: Vec::new(), kind: 2 }
    }

    pub fn list(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), number: None, integers: values.into(), kind: 7 }
    }
}

impl ValueInfo {
    /// With any number of rows.
    fn new(name: &str, kind: Kind, columns: Option<usize>) -> Self {
        let mut dims = vec![Dimension { value: None, param: Some("samples".into()) }];
        dims.extend(columns.map(|columns| Dimension { value: Some(columns as i64), param: None }));
        Self {
            name: name.into(),
            of_type: Type { tensor: TensorType { elem_type: kind as i32, shape: Shape { dims } } },
        }
    }
}

/// What is added gets a new name, which is given back.
impl Graph {
    pub fn node(&mut self, kind: &str, inputs: &[&str], attributes: impl IntoIterator<Item = Attribute>) -> String {
        let (output, inputs) =
            (format!("{kind}_{}", self.nodes.len()), inputs.iter().map(|&input| input.into()).collect());
        self.nodes.push(Node {
            inputs,
            output: output.clone(),
            op_type: kind.into(),
            attributes: Vec::from_iter(attributes),
        });
        output
    }

    fn constant(&mut self, kind: Kind, shape: &[usize], raw_data: Vec<u8>) -> String {
        let (name, dims) =
            (format!("constant_{}", self.initializers.len()), shape.iter().map(|&size| size as i64).collect());
        self.initializers.push(Tensor { dims, data_type: kind as i32, name: name.clone(), raw_data });
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(Kind::Float, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn integers(&mut self, shape: &[usize], values: &[i64]) -> String {
        self.constant(Kind::Int64, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn cast(&mut self, value: &str, kind: Kind) -> String {
        self.node("Cast", &[value], [Attribute::integer("to", kind as i64)])
    }

    pub fn reshape(&mut self, value: &str, shape: &[i64]) -> String {
        let shape = self.integers(&[shape.len()], shape);
        self.node("Reshape", &[value, &shape], [])
    }

    pub fn input(&mut self, name: &str, columns: usize) {
        self.inputs.push(ValueInfo::new(name, Kind::Uint8, Some(columns)));
    }

    pub fn output(&mut self, name: &str, value: &str) {
        self.nodes.push(Node {
            inputs: vec![value.into()],
            output: name.into(),
            op_type: "Identity".into(),
            attributes: Vec::new(),
        });
        self.outputs.push(ValueInfo::new(name, Kind::Float, None));
    }

    pub fn into_model(self, opset: i64, doc_string: String, setting: String) -> Model {
        Model {
            ir_version: IR_VERSION,
            producer_name: "ndlab".into(),
            doc_string,
            graph: Self { name: "distinguisher".into(), ..self },
            opset_import: Opset { version: opset },
            metadata_props: Entry { key: "ndlab.setting".into(), value: setting },
        }
    }
}
