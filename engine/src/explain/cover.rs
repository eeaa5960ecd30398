//! Short sums of products for a truth table. Rows that cannot occur are simply not in it.

const MAX_LITERALS: usize = 4;
/// Products that are built at most, and steps of the search for a cover. Tables of four inputs need far fewer.
const MAX_PRODUCTS: usize = 50_000;
const MAX_STEPS: usize = 20_000;
const MAX_TERMS: usize = 8;

/// A set of rows.
pub type Rows = Vec<u64>;

#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    /// Each variable, with the value that it must have.
    pub literals: Vec<(usize, bool)>,
    pub rows: Rows,
    cost: usize,
}

pub fn rows_where(holds: impl Iterator<Item = bool>) -> Rows {
    let bits: Vec<bool> = holds.collect();
    bits.chunks(64).map(|bits| bits.iter().rev().fold(0, |word, &bit| word << 1 | u64::from(bit))).collect()
}

fn both(left: &[u64], right: &[u64]) -> usize {
    left.iter().zip(right).map(|(left, right)| (left & right).count_ones() as usize).sum()
}

fn without(left: &[u64], right: &[u64]) -> Rows {
    left.iter().zip(right).map(|(left, right)| left & !right).collect()
}

/// Those that hold on some row, the shortest first. A variable is its rows, and what it costs to use.
pub fn products(variables: &[(Rows, usize)], all: &Rows) -> Vec<Product> {
    let mut products = vec![Product { literals: Vec::new(), rows: all.clone(), cost: 0 }];
    for index in 0.. {
        let shorter =
            products.get(index).filter(|it| it.literals.len() < MAX_LITERALS && products.len() < MAX_PRODUCTS);
        let Some(Product { literals, rows, cost }) = shorter.cloned() else { break };
        for (variable, (ones, price)) in variables.iter().enumerate().skip(literals.last().map_or(0, |last| last.0 + 1))
        {
            let zeros = without(&rows, ones);
            for (value, part) in [(true, without(&rows, &zeros)), (false, zeros)] {
                if part != rows && both(&part, &part) > 0 {
                    let literals = [&literals[..], &[(variable, value)]].concat();
                    products.push(Product { literals, rows: part, cost: cost + price });
                }
            }
        }
    }
    products
}

/// The cheapest sum that holds on just these rows. Where none is found, a few terms that hold on many and on no other.
pub fn cover<'a>(products: &'a [Product], wanted: &Rows) -> Vec<&'a Product> {
    let mut implicants: Vec<(usize, &Product)> = products.iter().map(|it| (both(&it.rows, wanted), it)).collect();
    implicants.retain(|(size, product)| *size == both(&product.rows, &product.rows));
    implicants.sort_by_key(|(size, product)| (std::cmp::Reverse(*size), product.cost));
    let implicants: Vec<&Product> = implicants.into_iter().map(|(_, product)| product).collect();

    let (mut greedy, mut open) = (Vec::new(), wanted.clone());
    while greedy.len() < MAX_TERMS
        && let Some(&next) = implicants.iter().rev().max_by_key(|product| both(&product.rows, &open))
        && both(&next.rows, &open) > 0
    {
        open = without(&open, &next.rows);
        greedy.push(next);
    }
    if both(&open, &open) > 0 {
        return greedy;
    }
    let mut search = Search { implicants, best: greedy, steps: 0 };
    search.extend(&mut Vec::new(), wanted);
    search.best
}

struct Search<'a> {
    implicants: Vec<&'a Product>,
    best: Vec<&'a Product>,
    steps: usize,
}

impl<'a> Search<'a> {
    /// Some term must hold on the first open row.
    fn extend(&mut self, terms: &mut Vec<&'a Product>, open: &Rows) {
        let cost = |terms: &[&Product]| terms.iter().map(|term| term.cost).sum::<usize>();
        if cost(terms) >= cost(&self.best) || self.steps > MAX_STEPS {
            return;
        }
        self.steps += 1;
        let Some(word) = open.iter().position(|&word| word != 0) else { return self.best.clone_from(terms) };
        for index in 0..self.implicants.len() {
            let term = self.implicants[index];
            if term.rows[word] >> open[word].trailing_zeros() & 1 == 1 {
                terms.push(term);
                self.extend(terms, &without(open, &term.rows));
                terms.pop();
            }
        }
    }
}
