//! Linear algebra over GF(2), on vectors of up to 32 bits.

/// A linear map, tabled by bytes.
#[derive(Clone, Debug)]
pub struct Linear {
    bits: usize,
    bytes: Box<[[u32; 256]; 4]>,
}

impl Linear {
    /// The map on `bits` bits that agrees with `image` on each single bit.
    pub fn new(bits: usize, image: impl Fn(u32) -> u32) -> Self {
        let mut bytes = Box::new([[0; 256]; 4]);
        for bit in 0..bits {
            let (table, half, image) = (&mut bytes[bit / 8], 1 << (bit % 8), image(1 << bit));
            (0..half).for_each(|low| table[half + low] = table[low] ^ image);
        }
        Self { bits, bytes }
    }

    #[inline(always)]
    pub fn of(&self, vector: u32) -> u32 {
        self.bytes.iter().zip(vector.to_le_bytes()).fold(0, |sum, (table, byte)| sum ^ table[usize::from(byte)])
    }

    /// The image of each value of each byte, lowest byte first.
    #[cfg(feature = "native")]
    pub fn tables(&self) -> &[u32] {
        self.bytes.as_flattened()
    }

    /// Of each single bit, lowest first.
    pub fn images(&self) -> impl Iterator<Item = u32> {
        (0..self.bits).map(|bit| self.of(1 << bit))
    }

    /// Of a map onto as many bits as it reads.
    pub fn inverse(&self) -> Option<Self> {
        let mut rows: Vec<(u32, u32)> = self.images().zip((0..).map(|bit| 1 << bit)).collect();
        for bit in 0..self.bits {
            let pivot = (bit..self.bits).find(|&row| rows[row].0 >> bit & 1 == 1)?;
            rows.swap(bit, pivot);
            let (image, source) = rows[bit];
            for (_, row) in rows.iter_mut().enumerate().filter(|(index, row)| *index != bit && row.0 >> bit & 1 == 1) {
                *row = (row.0 ^ image, row.1 ^ source);
            }
        }
        Some(Self::new(self.bits, |bit| rows[bit.ilog2() as usize].1))
    }
}

/// A subspace. Its vectors are lists of words, all of one length.
#[derive(Clone, Debug, Default)]
pub struct Span<Vector> {
    /// Each has a bit, its pivot, that no later one has.
    basis: Vec<Vector>,
}

impl<Vector: AsRef<[u32]> + AsMut<[u32]>> Span<Vector> {
    pub fn of(vectors: impl IntoIterator<Item = Vector>) -> Self {
        let mut span = Self { basis: Vec::new() };
        for vector in vectors {
            span.add(vector);
        }
        span
    }

    /// Says whether the span has grown.
    pub fn add(&mut self, vector: Vector) -> bool {
        let rest = self.reduce(vector);
        let is_new = pivot(rest.as_ref()).is_some();
        self.basis.extend(is_new.then_some(rest));
        is_new
    }

    pub fn rank(&self) -> usize {
        self.basis.len()
    }

    pub fn contains(&self, vector: Vector) -> bool {
        pivot(self.reduce(vector).as_ref()).is_none()
    }

    /// The one member of the vector's coset that has no pivot set.
    fn reduce(&self, mut vector: Vector) -> Vector {
        for member in self.basis.iter().map(Vector::as_ref) {
            if pivot(member).is_some_and(|(word, bit)| vector.as_ref()[word] & bit != 0) {
                vector.as_mut().iter_mut().zip(member).for_each(|(word, other)| *word ^= other);
            }
        }
        vector
    }
}

impl Span<[u32; 1]> {
    pub fn of_words(words: impl IntoIterator<Item = u32>) -> Self {
        Self::of(words.into_iter().map(|word| [word]))
    }

    pub fn members(&self) -> Vec<u32> {
        let doubled =
            |all: Vec<u32>, [new]: &[u32; 1]| all.iter().copied().chain(all.iter().map(|old| old ^ new)).collect();
        self.basis.iter().fold(vec![0], doubled)
    }

    /// A basis of all words of so many bits, which starts with one of this span.
    #[cfg(feature = "native")]
    pub fn completed(&self, bits: usize) -> Vec<u32> {
        let others = (0..bits).map(|bit| 1 << bit).filter(|bit| bit & self.pivots() == 0);
        self.basis.iter().map(|[member]| *member).chain(others).collect()
    }

    /// The words without any of these bits are one from each coset.
    pub fn pivots(&self) -> u32 {
        self.basis.iter().fold(0, |pivots, [member]| pivots | 1 << member.ilog2())
    }

    /// Numbers the cosets from 0. It is linear.
    pub fn coset(&self, word: u32) -> u32 {
        let ([mut rest], mut pivots) = (self.reduce([word]), self.pivots());
        while pivots != 0 {
            let below = (1 << pivots.ilog2()) - 1;
            (rest, pivots) = (rest & below | rest >> 1 & !below, pivots & below);
        }
        rest
    }
}

/// The first word that is not zero, and its highest bit.
fn pivot(vector: &[u32]) -> Option<(usize, u32)> {
    vector.iter().position(|&word| word != 0).map(|word| (word, 1 << vector[word].ilog2()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inverse_undoes_its_map_and_a_map_that_loses_a_bit_has_none() {
        let map = |x: u32| x ^ x.rotate_left(2) ^ x.rotate_left(9);
        let inverse = Linear::new(32, map).inverse().unwrap();
        for x in [1, 0xdead_beef, u32::MAX] {
            assert_eq!(inverse.of(map(x)), x);
        }
        assert!(Linear::new(32, |x| x ^ x.rotate_left(2)).inverse().is_none());
    }

    #[test]
    fn two_words_share_a_coset_number_just_where_their_difference_is_in_the_span() {
        let span = Span::of_words([0b10110, 0b00111, 0b10001]);
        assert_eq!(span.rank(), 2);
        for (x, y) in (0..32).flat_map(|x| (0..32).map(move |y| (x, y))) {
            let same = [0, 0b10110, 0b00111, 0b10001].contains(&(x ^ y));
            assert_eq!((span.coset(x) == span.coset(y), span.contains([x ^ y])), (same, same));
            assert!(span.coset(x) < 8);
        }
    }
}
