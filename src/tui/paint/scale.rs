//! Axes that end on round numbers, so that a plot stays still while it grows.

/// The least number that is at least `value` and is one of `steps` times a power of ten.
pub fn round_up(value: f64, steps: &[f64]) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    steps.iter().map(|step| step * power).find(|&round| round >= value).unwrap_or(10.0 * power)
}

/// The multiples of a round number that lie in `from..=to`: `most` of them or fewer.
pub fn ticks(from: f64, to: f64, most: usize) -> impl Iterator<Item = f64> {
    let step = round_up((to - from) / most.max(1) as f64, &[1.0, 2.0, 5.0]);
    multiples(from, to, step).take(most + 1)
}

pub fn multiples(from: f64, to: f64, step: f64) -> impl Iterator<Item = f64> {
    let first = (from / step - 1e-9).ceil();
    (0..1000).map(move |index| (first + f64::from(index)) * step).take_while(move |&tick| tick <= to + step * 1e-9)
}

/// The y axis.
pub struct Scale {
    from: f64,
    to: f64,
    is_logarithmic: bool,
}

impl Scale {
    /// None if there is nothing to show.
    pub fn over(values: impl Iterator<Item = f64>, is_logarithmic: bool) -> Option<Self> {
        let values = values.map(|value| if is_logarithmic { value.log10() } else { value }).filter(|it| it.is_finite());
        let (least, most) = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        // Over a narrower range, labels of three digits would all read alike.
        let narrowest = if is_logarithmic { 0.03 } else { (0.06 * most.abs()).max(1e-12) };
        let padding = (narrowest - (most - least)).max(0.0) / 2.0;
        let (least, most) = (if least == 0.0 { least } else { least - padding }, most + padding);
        let step = round_up((most - least) / 10.0, &[1.0, 2.0, 5.0]);
        let from = (least / step).floor() * step;
        Some(Self { from, to: ((most / step).ceil() * step).max(from + step), is_logarithmic })
    }

    /// How far up the axis a value lies. On a log scale, zero lies at the bottom.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.max(0.0).log10() } else { value };
        ((value - self.from) / (self.to - self.from)).clamp(0.0, 1.0)
    }

    /// The values to label, for a plot of so many rows.
    pub fn labels(&self, rows: u16) -> Vec<f64> {
        let (most, ends) = (usize::from(rows / 2).clamp(1, 8), [self.from, self.to]);
        let power = |exponent: f64| 10f64.powf(exponent);
        let round: Vec<_> = match self.is_logarithmic {
            false => ticks(self.from, self.to, most).collect(),
            true if self.to - self.from < 1.0 => ticks(power(self.from), power(self.to), most).collect(),
            true if self.to - self.from < most as f64 / 2.0 => {
                let all = multiples(self.from.floor(), self.to, 1.0).flat_map(|it| [power(it), 3.0 * power(it)]);
                all.filter(|value| (self.from..=self.to).contains(&value.log10())).collect()
            }
            true => multiples(self.from, self.to, ((self.to - self.from) / most as f64).ceil()).map(power).collect(),
        };
        if round.len() >= 2 { round } else { if self.is_logarithmic { ends.map(power) } else { ends }.to_vec() }
    }
}

/// At most `count` of the items, spread evenly from the first to the last.
pub fn evenly<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).rev().map(move |back| &items[items.len() - 1 - back * (items.len() - 1) / (count - 1).max(1)])
}
