//! TensorBoard's event files: TFRecords that each hold an `Event` in protobuf.

use std::io::{self, Write};

pub struct Events<W>(W);

fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// A field of text or of a nested message.
fn put_field(out: &mut Vec<u8>, number: u8, bytes: &[u8]) {
    out.push(number << 3 | 2);
    put_varint(out, bytes.len() as u64);
    out.extend(bytes);
}

impl<W: Write> Events<W> {
    /// Times are seconds after 1970.
    pub fn new(out: W, time: f64) -> io::Result<Self> {
        const FILE_VERSION: u8 = 3;
        let mut events = Self(out);
        events.record(time, 0, FILE_VERSION, b"brain.Event:2")?;
        Ok(events)
    }

    pub fn scalars<'a>(
        &mut self,
        time: f64,
        step: u64,
        values: impl Iterator<Item = (&'a str, f32)>,
    ) -> io::Result<()> {
        const SUMMARY: u8 = 5;
        const SIMPLE_VALUE_KEY: u8 = 2 << 3 | 5;
        let mut summary = Vec::new();
        for (tag, number) in values {
            let mut value = Vec::new();
            put_field(&mut value, 1, tag.as_bytes());
            value.push(SIMPLE_VALUE_KEY);
            value.extend(number.to_le_bytes());
            put_field(&mut summary, 1, &value);
        }
        self.record(time, step, SUMMARY, &summary)
    }

    fn record(&mut self, time: f64, step: u64, field: u8, content: &[u8]) -> io::Result<()> {
        const WALL_TIME_KEY: u8 = 1 << 3 | 1;
        const STEP_KEY: u8 = 2 << 3;
        let mut event = [&[WALL_TIME_KEY][..], &time.to_le_bytes(), &[STEP_KEY]].concat();
        put_varint(&mut event, step);
        put_field(&mut event, field, content);
        for part in [&(event.len() as u64).to_le_bytes()[..], &event] {
            self.0.write_all(part)?;
            self.0.write_all(&crc32c::crc32c(part).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes are those of `tests/reference/tensorboard_events.py --record`, from TensorBoard's own writer.
    #[test]
    fn a_record_is_as_tensorboard_writes_it() {
        let mut events = Events(Vec::new());
        events.scalars(1.5, 300, [("dev/ΟΡΓ", 0.25)].into_iter()).unwrap();
        let written: String = events.0.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(
            written,
            "2100000000000000017becf609000000000000f83f10ac022a130a110a0a6465762fce9fcea1ce93150000803edcca36b7"
        );
    }
}
