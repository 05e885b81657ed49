//! Cuts the bare H.264 of `screenrecord` into frames. The stream has no lengths, so a frame ends
//! where the next begins, or where the phone falls silent.

use std::sync::Arc;

const START: &[u8] = &[0, 0, 1];
const SLICE: u8 = 1;
const KEY_SLICE: u8 = 5;
const SEQUENCE_PARAMETERS: u8 = 7;
const PICTURE_PARAMETERS: u8 = 8;
const MAX_FRAME: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    pub bytes: Arc<[u8]>,
    /// It can be decoded alone, and has the stream's parameters before it.
    pub is_key: bool,
}

/// The bytes are not H.264, or are the rest of a frame that was taken for whole.
#[derive(Debug, PartialEq)]
pub(crate) struct OutOfStep;

#[derive(Default)]
pub(crate) struct Frames {
    /// The unit that is arriving, from its start code on.
    unit: Vec<u8>,
    /// The whole units of the frame that is arriving.
    frame: Vec<u8>,
    /// The kind of its slices, once it has one.
    slices: Option<u8>,
    /// Android sends these once, and each viewer needs them.
    parameters: Vec<u8>,
}

impl Frames {
    fn end_frame(&mut self) -> Option<Frame> {
        let is_key = self.slices.take()? == KEY_SLICE;
        let units = std::mem::take(&mut self.frame);
        let parameters: &[u8] = if is_key { &self.parameters } else { &[] };
        Some(Frame { bytes: [parameters, &units].concat().into(), is_key })
    }

    /// `unit` has no start code. Gives the frame before it, if it begins another.
    fn add_unit(&mut self, unit: &[u8]) -> Option<Frame> {
        let length = unit.iter().rposition(|byte| *byte != 0)? + 1;
        let kind = unit[0] & 0x1f;
        let is_slice = kind == SLICE || kind == KEY_SLICE;
        // A picture's first slice starts at block 0, which is written as a single set bit.
        let is_later_slice = is_slice && unit.get(1).is_some_and(|byte| byte & 0x80 == 0);
        let ended = if is_later_slice { None } else { self.end_frame() };
        let with_start = [&[0], START, &unit[..length]].concat();
        match kind {
            SEQUENCE_PARAMETERS => self.parameters = with_start,
            PICTURE_PARAMETERS => self.parameters.extend(with_start),
            SLICE | KEY_SLICE => {
                self.slices = Some(kind);
                self.frame.extend(with_start);
            }
            _ => {}
        }
        ended
    }

    /// Gives the frames that these bytes show to be whole.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Frame>, OutOfStep> {
        let mut pending = std::mem::take(&mut self.unit);
        let searched = pending.len().saturating_sub(START.len());
        pending.extend_from_slice(bytes);
        let Some(zeros) = pending.iter().take(MAX_FRAME).position(|byte| *byte != 0) else {
            self.unit = vec![0; pending.len().min(2)];
            return Ok(Vec::new());
        };
        if zeros < 2
            || pending[zeros] != 1
            || pending.len() + self.frame.len() + self.parameters.len() > MAX_FRAME
        {
            return Err(OutOfStep);
        }
        let mut start = zeros + 1;
        let mut frames = Vec::new();
        while let Some(offset) = memchr::memmem::find(&pending[start.max(searched)..], START) {
            let end = start.max(searched) + offset;
            frames.extend(self.add_unit(&pending[start..end]));
            start = end + START.len();
        }
        pending.drain(..start - START.len());
        self.unit = pending;
        Ok(frames)
    }

    /// Takes all that has arrived for whole.
    pub fn flush(&mut self) -> Vec<Frame> {
        let unit = std::mem::take(&mut self.unit);
        let earlier = unit.strip_prefix(START).and_then(|unit| self.add_unit(unit));
        earlier.into_iter().chain(self.end_frame()).collect()
    }

    pub fn has_pending(&self) -> bool {
        !self.unit.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PARAMETERS: &[u8] = b"\0\0\0\x01\x67\x42\0\0\0\x01\x68\xce";
    const KEY_IN_TWO_SLICES: &[u8] = b"\0\0\0\x01\x65\x88\0\0\x03\x01\0\0\0\x01\x65\x20\x11";
    const OTHER: &[u8] = b"\0\0\0\x01\x41\x9a\x22";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_frames_are_the_same_however_the_bytes_arrive(size in 1..60_usize) {
            let stream = [PARAMETERS, KEY_IN_TWO_SLICES, OTHER, b"\0\0\x01\x06\x05", OTHER, KEY_IN_TWO_SLICES].concat();
            let mut frames = Frames::default();
            let mut found: Vec<Frame> = stream.chunks(size).flat_map(|bytes| frames.push(bytes).unwrap()).collect();
            found.extend(frames.flush());
            let key = Frame { bytes: [PARAMETERS, KEY_IN_TWO_SLICES].concat().into(), is_key: true };
            let other = Frame { bytes: OTHER.into(), is_key: false };
            prop_assert_eq!(found, [key.clone(), other.clone(), other, key]);
        }

        #[test]
        fn no_bytes_make_it_panic(parts in prop::collection::vec(prop::collection::vec(0..3_u8, 0..12), 0..8)) {
            let mut frames = Frames::default();
            for part in parts {
                let _ = frames.push(&part);
            }
            frames.flush();
        }
    }

    #[test]
    fn words_and_the_rest_of_a_flushed_frame_are_noticed() {
        assert_eq!(Frames::default().push(b"ERROR: no codec"), Err(OutOfStep));
        let mut frames = Frames::default();
        frames.push(OTHER).unwrap();
        assert_eq!(frames.flush().len(), 1);
        assert_eq!(frames.push(b"\x33\x44"), Err(OutOfStep));
    }
}
