//! Arguments that do not fit each other end in an error or a panic, and never in a stray read or write.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::model::Placement;
use crate::ops::{
    Bounds, Device, Dropout, GruOps, Layout, Linear, Merge, Norm, OnDevice, Param, Purpose, Residual, Role, Rotary,
    SelfAttention,
};
use crate::settings::{DeviceChoice, Precision};
use anyhow::Result;

const ROWS: usize = 4;
const WIDTH: usize = 16;

struct Misuse {
    table: Param,
    layer: Linear,
    gru: Linear,
    norm: Norm,
}

/// The call must succeed with the right argument, so that only the wrong one can be why it fails.
#[track_caller]
fn refuses<D, A>(device: &mut D, [right, wrong]: [A; 2], call: impl Fn(&mut D, A) -> Result<()>) {
    call(device, right).unwrap();
    assert!(!matches!(catch_unwind(AssertUnwindSafe(|| call(device, wrong))), Ok(Ok(()))), "it was accepted");
}

impl OnDevice for Misuse {
    type Output = ();

    fn run<D: Device + GruOps>(self, mut device: D) -> Result<()> {
        let (Self { table, layer, gru, norm }, device) = (self, &mut device);
        let matrix =
            |device: &mut D, columns: usize| device.upload_matrix(&vec![0.5; ROWS * columns], columns).unwrap();
        let (hidden, keys) = (matrix(device, WIDTH), device.upload(&[7; ROWS])?);

        for wrong in [&[0, 3, 1, 4][..], &[0, 2, 2, 4], &[1, 4], &[0, 4000], &[]] {
            refuses(device, [&[0, 1, 4], wrong], |device, edges| {
                let (sequences, qkv) = (&Bounds::upload(device, edges)?, matrix(device, 3 * WIDTH));
                let dropout = Dropout { rate: 0.0, site: 0, keys: &keys };
                device.attention(&qkv, SelfAttention { sequences, heads: 2, reach: None, dropout }).map(drop)
            });
            refuses(device, [&[0, 1, 4], wrong], |device, edges| {
                let (sequences, input) = (Bounds::upload(device, edges)?, matrix(device, 6 * WIDTH));
                device.gru(input, gru, &sequences).map(drop)
            });
            refuses(device, [&[0, 1, 4], wrong], |device, edges| {
                Bounds::upload(device, edges)
                    .and_then(|documents| device.summarize(&hidden, None, &documents))
                    .map(drop)
            });
        }
        for wrong in [Param { offset: 1 << 20, ..table }, Param { columns: 1 << 20, ..table }, table.row(0)] {
            refuses(device, [table, wrong], |device, table| {
                device.upload(&[1]).and_then(|ids| device.look_up(table, &ids)).map(drop)
            });
        }
        for wrong in [&[0; ROWS - 1][..], &[0, 0, 0, WIDTH as u32]] {
            refuses(device, [&[0; ROWS], wrong], |device, targets| {
                device.upload(targets).and_then(|targets| device.cross_entropy(&hidden, layer, &targets, 1.0)).map(drop)
            });
        }
        refuses(device, [WIDTH, WIDTH / 2], |device, columns| {
            let input = matrix(device, columns);
            device.linear_backward(&input, layer, &hidden, Merge::Nothing).map(drop)
        });
        refuses(device, [ROWS, 1], |device, count| {
            let (keys, input) = (&device.upload(&vec![7; count])?, matrix(device, WIDTH));
            let dropout = Dropout { rate: 0.5, site: 0, keys };
            device.norm(input, Some(Residual { values: &hidden, dropout, keeps_sum: true }), norm).map(drop)
        });
        for wrong in [&[0; ROWS - 1][..], &[0, 0, 0, 9]] {
            refuses(device, [&[8; ROWS], wrong], |device, positions| {
                let (rotary, positions) = (Rotary::upload(device, 1e4, WIDTH / 2, 9)?, device.upload(positions)?);
                let qkv = matrix(device, 3 * WIDTH);
                device.rotate(qkv, &rotary, &positions).map(drop)
            });
        }
        Ok(())
    }
}

pub fn is_refused_on(device: DeviceChoice) {
    let mut layout = Layout::default();
    let misuse = Misuse {
        table: layout.add("table".into(), Role::Matrix, 3, WIDTH),
        layer: layout.linear(&["layer".into()], WIDTH, WIDTH),
        gru: layout.linear(&["gru".into()], WIDTH, 6 * WIDTH),
        norm: layout.norm("norm", WIDTH, 1e-5, true),
    };
    Placement { device, precision: Precision::Auto }.open(&layout, Purpose::Training, misuse).unwrap();
}
