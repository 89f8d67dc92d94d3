//! A GRU's gates for one token, forward and backward, a vector of units at a time.

use super::kernel::Element;
use super::math;

const LANES: usize = 16;

#[inline(always)]
fn get<const N: usize>(values: &[impl Element], at: usize) -> [f32; N] {
    let (values, mut lanes) = (&values[at..at + N], [0.0; N]);
    for lane in 0..N {
        lanes[lane] = values[lane].widen();
    }
    lanes
}

#[inline(always)]
fn put<const N: usize, E: Element>(out: &mut [E], at: usize, lanes: [f32; N]) {
    for (out, value) in out[at..at + N].iter_mut().zip(lanes) {
        *out = E::narrow(value);
    }
}

/// Work on a row of units that reads nothing that it writes.
pub trait GateLoop: Sized {
    fn lanes<const N: usize>(&mut self, units: usize, at: usize);

    /// The last vector overlaps the one before it, which is far quicker than taking its units one by one.
    #[inline(always)]
    fn run(mut self, units: usize) {
        if units < LANES {
            for at in 0..units {
                self.lanes::<1>(units, at);
            }
        } else {
            for vector in 0..units.div_ceil(LANES) {
                self.lanes::<LANES>(units, (vector * LANES).min(units - LANES));
            }
        }
    }
}

pub struct Forward<'a, E> {
    /// The token's projection for the three gates.
    pub token: &'a [E],
    /// The state's projection, before its bias.
    pub sums: &'a [f32],
    pub bias: &'a [f32],
    pub before: &'a [f32],
    pub after: &'a mut [f32],
    pub out: &'a mut [E],
    /// Reset, update, new, and the state's projection for new.
    pub gates: &'a mut [E],
}

impl<E: Element> GateLoop for Forward<'_, E> {
    #[inline(always)]
    fn lanes<const N: usize>(&mut self, units: usize, at: usize) {
        let (mut gates, mut own) = ([[0.0; N]; 3], [[0.0; N]; 3]);
        for gate in 0..3 {
            let at = gate * units + at;
            let (sums, bias) = (get::<N>(self.sums, at), get::<N>(self.bias, at));
            gates[gate] = get(self.token, at);
            for lane in 0..N {
                own[gate][lane] = sums[lane] + bias[lane];
            }
        }
        let ([mut reset, mut update, mut new], mut state) = (gates, get::<N>(self.before, at));
        for lane in 0..N {
            reset[lane] = math::sigmoid(reset[lane] + own[0][lane]);
            update[lane] = math::sigmoid(update[lane] + own[1][lane]);
            new[lane] = math::tanh(new[lane] + reset[lane] * own[2][lane]).0;
            state[lane] = new[lane] + update[lane] * (state[lane] - new[lane]);
        }
        put(self.after, at, state);
        put(self.out, at, state);
        put(self.gates, at, reset);
        put(self.gates, units + at, update);
        put(self.gates, 2 * units + at, new);
        put(self.gates, 3 * units + at, own[2]);
    }
}

pub struct Backward<'a, E> {
    pub gates: &'a [E],
    pub before: &'a [E],
    /// The state's gradient comes three ways: from above, through the next step's gates, and past them.
    pub above: &'a [E],
    pub through: &'a [f32],
    pub past: &'a [f32],
    pub passed: &'a mut [f32],
    pub d_token: &'a mut [E],
    pub d_sums: &'a mut [E],
}

impl<E: Element> GateLoop for Backward<'_, E> {
    #[inline(always)]
    fn lanes<const N: usize>(&mut self, units: usize, at: usize) {
        let (reset, update) = (get::<N>(self.gates, at), get::<N>(self.gates, units + at));
        let (new, own) = (get::<N>(self.gates, 2 * units + at), get::<N>(self.gates, 3 * units + at));
        let (above, through, past) = (get::<N>(self.above, at), get::<N>(self.through, at), get::<N>(self.past, at));
        let before = get::<N>(self.before, at);
        let [mut d_reset, mut d_update, mut d_new, mut d_own, mut passed] = [[0.0; N]; 5];
        for lane in 0..N {
            let d_state = math::flush(above[lane] + through[lane] + past[lane]);
            passed[lane] = d_state * update[lane];
            d_update[lane] = passed[lane] * (1.0 - update[lane]) * (before[lane] - new[lane]);
            d_new[lane] = d_state * (1.0 - update[lane]) * (1.0 - new[lane] * new[lane]);
            d_own[lane] = d_new[lane] * reset[lane];
            d_reset[lane] = d_own[lane] * own[lane] * (1.0 - reset[lane]);
        }
        put(self.passed, at, passed);
        put(self.d_token, at, d_reset);
        put(self.d_token, units + at, d_update);
        put(self.d_token, 2 * units + at, d_new);
        put(self.d_sums, at, d_reset);
        put(self.d_sums, units + at, d_update);
        put(self.d_sums, 2 * units + at, d_own);
    }
}
