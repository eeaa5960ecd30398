//! Clauses for the solver. `bit ^ true` is a bit's negation.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};

pub struct Formula {
    solver: BasicSolver,
    /// Always false.
    pub zero: Lit,
}

impl Formula {
    pub fn new() -> Self {
        let mut solver = BasicSolver::default();
        let zero = Lit::new(solver.new_var_default(), true);
        let mut formula = Self { solver, zero };
        formula.require([!zero]);
        formula
    }

    pub fn variable(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    pub fn variables(&mut self, count: usize) -> Vec<Lit> {
        (0..count).map(|_| self.variable()).collect()
    }

    /// At least one of these is true.
    pub fn require(&mut self, any: impl IntoIterator<Item = Lit>) {
        self.solver.add_clause_reuse(&mut any.into_iter().collect());
    }

    /// Unless one of `excuses` is true, the XOR of a few bits is `odd`.
    pub fn require_parity(&mut self, bits: &[Lit], odd: bool, excuses: &[Lit]) {
        for wrong in (0..1u32 << bits.len()).filter(|values| (values.count_ones() % 2 == 1) != odd) {
            self.require(differs(bits, wrong).chain(excuses.iter().copied()));
        }
    }

    pub fn xor(&mut self, bits: impl IntoIterator<Item = Lit>) -> Lit {
        let zero = self.zero;
        let sum = bits.into_iter().filter(|&bit| bit != zero).reduce(|left, right| {
            let sum = self.variable();
            self.require_parity(&[left, right, sum], false, &[]);
            sum
        });
        sum.unwrap_or(zero)
    }

    /// In each group together with those before it, at most so many bits are true (Sinz's counter, CP 2005).
    pub fn limit_sums<'a>(&mut self, groups: impl IntoIterator<Item = (&'a [Lit], usize)>) {
        // Entry `k` is true if at least `k` bits so far are.
        let mut at_least = vec![!self.zero];
        for (bits, limit) in groups {
            for &bit in bits {
                let mut next = [vec![!self.zero], self.variables(at_least.len().min(limit))].concat();
                for (count, &before) in at_least.iter().enumerate() {
                    self.require([!before, next.get(count).copied().unwrap_or(self.zero)]);
                    self.require([!before, !bit, next.get(count + 1).copied().unwrap_or(self.zero)]);
                }
                std::mem::swap(&mut at_least, &mut next);
            }
        }
    }

    pub fn solve(&mut self) -> bool {
        self.solver.solve_limited(&[]) == lbool::TRUE
    }

    /// In the last solution.
    pub fn value(&self, bit: Lit) -> bool {
        self.solver.value_lit(bit) == lbool::TRUE
    }
}

/// The clause that some bits, lowest first, are not these values.
pub fn differs(bits: &[Lit], values: u32) -> impl Iterator<Item = Lit> {
    bits.iter().enumerate().map(move |(place, &bit)| bit ^ (values >> place & 1 == 1))
}
