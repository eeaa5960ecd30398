//! Exact Shapley values of the game of Lundberg, Erion and Lee (arXiv 1802.03888): where a feature is unknown,
//! a row goes down both sides of its splits, in the proportions of the training rows.

use super::{Forest, Node, Tree};

/// A feature on the way to a leaf, with the share of a row that passes its splits if it is unknown, and if it is known.
#[derive(Clone, Copy)]
struct Passage {
    feature: usize,
    unknown: f64,
    known: f64,
}

impl Forest {
    /// The mean logit of the training rows.
    pub fn base(&self) -> f64 {
        self.0.iter().map(|tree| tree.mean(tree.root())).sum()
    }

    /// One for each of the row's features. With [`Self::base`] they add up to its logit.
    pub fn shapley_values(&self, row: &[u8]) -> Vec<f64> {
        let mut values = vec![0.0; row.len()];
        self.0.iter().for_each(|tree| visit(tree, tree.root(), row, &[], &mut values));
        values
    }
}

fn visit(tree: &Tree, node: Node, row: &[u8], path: &[Passage], values: &mut [f64]) {
    let split = match node {
        Node::Leaf(leaf) => return share_out(tree.values[leaf].into(), path, values),
        Node::Split(split) => split,
    };
    let (feature, children) = (usize::from(tree.splits[split].feature), tree.children(split));
    let (covers, taken) = (children.map(|child| tree.cover(child)), row[feature] > tree.splits[split].threshold);
    for (side, child) in children.into_iter().enumerate() {
        let mut path = path.to_vec();
        let place = path.iter().position(|passage| passage.feature == feature).unwrap_or_else(|| {
            path.push(Passage { feature, unknown: 1.0, known: 1.0 });
            path.len() - 1
        });
        path[place].unknown *= covers[side] / (covers[0] + covers[1]);
        path[place].known *= f64::from(side == usize::from(taken));
        visit(tree, child, row, &path, values);
    }
}

/// A Shapley value is a feature's mean effect when each other one is known with the chance t, integrated over t.
fn share_out(value: f64, path: &[Passage], values: &mut [f64]) {
    let mut polynomial = Vec::with_capacity(path.len());
    for own in path {
        polynomial.clear();
        polynomial.push(value * (own.known - own.unknown));
        for other in path.iter().filter(|other| other.feature != own.feature) {
            polynomial.push(0.0);
            let mut lower = 0.0;
            for term in &mut polynomial {
                (lower, *term) = (*term, *term * other.unknown + lower * (other.known - other.unknown));
            }
        }
        values[own.feature] += polynomial.iter().zip(1..).map(|(term, degree)| term / f64::from(degree)).sum::<f64>();
    }
}
