//! Random choices as pure functions of where they are made, so that no generator has state to save.

/// What a choice is for; each draws from a stream of its own.
#[derive(Clone, Copy)]
pub enum Choice {
    Weights = 1,
    Shuffle = 2,
    Mask = 3,
    Dropout = 4,
    HoldOut = 5,
}

/// 64 random bits that stand for a path of numbers: seed, choice, step, sequence and so on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Key(u64);

impl Key {
    pub fn new(seed: u32, choice: Choice) -> Self {
        Self::default().with(seed.into()).with(choice as u64)
    }

    /// The key one level down the path.
    #[must_use]
    pub fn with(self, index: u64) -> Self {
        // The finaliser of SplitMix64.
        let mut bits = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        Self(bits ^ (bits >> 31))
    }

    /// A key that changes whenever the values or their order do.
    pub fn of(values: impl IntoIterator<Item = u32>) -> Self {
        values.into_iter().fold(Self::default(), |key, value| key.with(value.into()))
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    /// Uniform in `[0, 1)`.
    pub fn uniform(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..count`.
    pub fn below(self, count: usize) -> usize {
        ((u128::from(self.0) * count as u128) >> 64) as usize
    }

    /// Two independent standard normal values (Box and Muller).
    pub fn normals(self) -> [f32; 2] {
        let unit = |bits: u64| ((bits & 0xFF_FFFF) as f32 + 1.0) / (1 << 24) as f32;
        let radius = (-2.0 * unit(self.0).ln()).sqrt();
        let (sine, cosine) = (std::f32::consts::TAU * unit(self.0 >> 32)).sin_cos();
        [radius * sine, radius * cosine]
    }

    /// Where `index` lands in this key's permutation of `0..count`. It needs no table, whatever the count.
    pub fn permute(self, mut index: usize, count: usize) -> usize {
        assert!(index < count);
        // A Feistel network permutes the next power of four; walking its cycle leads back into range.
        let half = count.next_power_of_two().ilog2().div_ceil(2).max(1);
        let mask = (1 << half) - 1;
        loop {
            let (mut high, mut low) = (index >> half, index & mask);
            for round in 0..6 {
                (high, low) = (low, high ^ (self.with(round).with(low as u64).0 as usize & mask));
            }
            index = high << half | low;
            if index < count {
                return index;
            }
        }
    }
}

/// The dropout mask of one row at one place in the model.
#[derive(Clone, Copy)]
pub struct RowMask {
    stream: u32,
    threshold: u32,
    scale: f32,
}

impl RowMask {
    #[inline(always)]
    pub fn new(rate: f32, site: u32, row_key: u32) -> Self {
        Self { stream: mix(row_key ^ mix(site)), threshold: (rate * 65536.0) as u32, scale: 1.0 / (1.0 - rate) }
    }

    /// The mask of the row's part that starts at the even `column`.
    #[inline(always)]
    pub fn starting_at(self, column: usize) -> Self {
        Self { stream: self.stream.wrapping_add((column as u32 >> 1).wrapping_mul(0x9E37_79B9)), ..self }
    }

    /// Zero for a dropped column, `1 / (1 - rate)` for a kept one. Two neighbours share a hash, 16 bits each.
    #[inline(always)]
    pub fn factor(self, column: u32) -> f32 {
        let bits = mix(self.stream.wrapping_add((column >> 1).wrapping_mul(0x9E37_79B9)));
        if (bits >> ((column & 1) * 16)) & 0xFFFF >= self.threshold { self.scale } else { 0.0 }
    }
}

/// Wellons's `lowbias32` hash: 32-bit lanes vectorise on every CPU.
#[inline(always)]
fn mix(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x7FEB_352D);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x846C_A68B);
    bits ^ (bits >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_visits_everything_once_and_differs_by_key() {
        let order = |epoch, count| -> Vec<_> {
            (0..count).map(|index| Key::new(1, Choice::Shuffle).with(epoch).permute(index, count)).collect()
        };
        for count in (1..70).chain([1000, 4097]) {
            let mut sorted = order(0, count);
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..count));
        }
        let same = order(0, 1000).into_iter().zip(order(1, 1000)).filter(|(first, second)| first == second).count();
        assert!(same < 10, "{same} of 1000 kept their place");
    }

    #[test]
    fn dropout_keeps_its_rate_and_neighbours_are_independent() {
        let dropped = |site, key, column| RowMask::new(0.1, site, key).factor(column) == 0.0;
        let share = |test: &dyn Fn(u32, u32) -> bool| {
            (0..1000).flat_map(|key| (0..500).map(move |column| (key, column))).filter(|&(k, c)| test(k, c)).count()
                as f64
                / 5e5
        };
        assert!((share(&|key, column| dropped(3, key, column)) - 0.1).abs() < 0.002);
        for (site, row, step) in [(0, 0, 1), (0, 1, 0), (1, 0, 0)] {
            let both = share(&|key, column| dropped(3, key, column) && dropped(3 + site, key + row, column + step));
            assert!((both - 0.01).abs() < 0.001, "{both}");
        }
    }

    #[test]
    fn normals_have_mean_zero_and_variance_one() {
        let values: Vec<f32> =
            (0..50_000).flat_map(|index| Key::new(7, Choice::Weights).with(index).normals()).collect();
        let moment = |power| values.iter().map(|value| f64::from(value.powi(power))).sum::<f64>() / 1e5;
        assert!(moment(1).abs() < 0.01 && (moment(2) - 1.0).abs() < 0.02 && (moment(4) - 3.0).abs() < 0.1);
    }
}
