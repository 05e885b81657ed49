//! One browser's connection. It is ICE-lite, so it sends only to whoever has reached it with the
//! credentials of its answer, and it asks no STUN server.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use str0m::change::SdpOffer;
use str0m::format::Codec;
use str0m::media::{Frequency, MediaTime, Mid};
use str0m::net::{Protocol, Receive};
use str0m::rtp::Extension;
use str0m::{Candidate, Event, IceConnectionState, Input, Output, Rtc, RtcError};
use thenar_core::text::shorten;
use thenar_core::{Error, Result, code};
use tokio::net::UdpSocket;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{OwnedSemaphorePermit, broadcast, watch};
use tokio::time::{sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::screen::Sequence;
use crate::sound::Packet;

const CONNECT_WITHIN: Duration = Duration::from_secs(8);
/// A browser's socket holds only so much of a backlog.
const BETWEEN_FRAMES: Duration = Duration::from_millis(3);
const REWIND_AT_MOST_EVERY: Duration = Duration::from_secs(2);
const PLAYOUT_DELAY_ID: u8 = 5;

/// A capture, which stops when this is dropped.
pub(crate) struct Running<R> {
    pub receiver: R,
    pub task: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy)]
pub(crate) enum Track {
    Picture,
    Sound,
}

/// One viewer's place in a capture.
pub(crate) enum Feed {
    Screen {
        sequence: watch::Receiver<Sequence>,
        /// The number of a sequence, and that of the next frame in it.
        next: (u64, usize),
        began: Instant,
        _capture: Arc<Running<watch::Receiver<Sequence>>>,
    },
    Sound {
        packets: broadcast::Receiver<Packet>,
        _capture: Arc<Running<broadcast::Receiver<Packet>>>,
    },
}

impl Feed {
    pub fn of_screen(capture: Arc<Running<watch::Receiver<Sequence>>>) -> Self {
        Self::Screen {
            sequence: capture.receiver.clone(),
            next: (0, 0),
            began: Instant::now(),
            _capture: capture,
        }
    }

    pub fn of_sound(capture: Arc<Running<broadcast::Receiver<Packet>>>) -> Self {
        Self::Sound { packets: capture.receiver.resubscribe(), _capture: capture }
    }

    /// Goes to where a decoder can start: the last key frame, or the sound as it is now.
    fn rewind(&mut self) {
        match self {
            Self::Screen { next, .. } => next.1 = 0,
            Self::Sound { packets, .. } => *packets = packets.resubscribe(),
        }
    }

    /// `None` once the capture has failed. Nothing is lost if the wait is dropped.
    async fn next(&mut self) -> Option<Packet> {
        loop {
            match self {
                Self::Screen { sequence, next, began, .. } => {
                    {
                        let sequence = sequence.borrow_and_update();
                        if next.0 != sequence.number {
                            *next = (sequence.number, 0);
                        }
                        if let Some(frame) = sequence.frames.get(next.1) {
                            next.1 += 1;
                            return Some((began.elapsed(), frame.bytes.clone()));
                        }
                    }
                    sequence.changed().await.ok()?;
                }
                Self::Sound { packets, .. } => match packets.recv().await {
                    Err(RecvError::Lagged(_)) => {}
                    received => return received.ok(),
                },
            }
        }
    }
}

pub(crate) struct Connection {
    rtc: Rtc,
    socket: UdpSocket,
    address: SocketAddr,
    pub track: Track,
}

fn bad_offer(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the offer cannot be taken: {}", shorten(&why.to_string(), 200)))
}

fn track_of(offer: &str) -> Result<Track> {
    let sections: Vec<&str> = offer.lines().filter(|line| line.starts_with("m=")).collect();
    let only_receives = offer.lines().any(|line| line == "a=recvonly");
    match sections[..] {
        [only] if only_receives && only.starts_with("m=video ") && offer.contains(" H264/") => {
            Ok(Track::Picture)
        }
        [only] if only_receives && only.starts_with("m=audio ") && offer.contains(" opus/") => {
            Ok(Track::Sound)
        }
        _ => Err(bad_offer("it must only receive, and only one track of H.264 or Opus")),
    }
}

impl Connection {
    /// Gives the answer too.
    pub async fn accept(offer: &str, address: IpAddr) -> Result<(String, Self)> {
        let track = track_of(offer)?;
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new(
                code::INVALID_CONFIG,
                format!("live.address {address} cannot be used: {cause}"),
            )
            .hint("Give the address of this machine that the browser reaches.")
        };
        let socket = UdpSocket::bind((address, 0)).await.map_err(|cause| unusable(&cause))?;
        let address = socket.local_addr().map_err(|cause| unusable(&cause))?;
        let config = Rtc::builder()
            .set_ice_lite(true)
            .clear_codecs()
            .enable_h264(true)
            .enable_opus(true, false);
        let mut rtc =
            config.set_extension(PLAYOUT_DELAY_ID, Extension::PlayoutDelay).build(Instant::now());
        rtc.add_local_candidate(Candidate::host(address, "udp").map_err(|cause| unusable(&cause))?);
        let offer = SdpOffer::from_sdp_string(offer).map_err(bad_offer)?;
        let answer = rtc.sdp_api().accept_offer(offer).map_err(bad_offer)?;
        Ok((answer.to_sdp_string(), Self { rtc, socket, address, track }))
    }

    fn write(&mut self, mid: Mid, (time, bytes): Packet) -> Result<(), RtcError> {
        let Some(writer) = self.rtc.writer(mid) else { return Ok(()) };
        let fits = |codec, mode| codec == Codec::Opus || codec == Codec::H264 && mode == Some(1);
        let format = writer
            .payload_params()
            .find(|one| fits(one.spec().codec, one.spec().format.packetization_mode));
        let Some(format) = format.map(|format| format.pt()) else { return Ok(()) };
        let time = MediaTime::new(time.as_micros() as u64, Frequency::MICROS);
        // The browser is to show each frame at once.
        writer.playout_delay(MediaTime::ZERO, MediaTime::ZERO).write(
            format,
            Instant::now(),
            time,
            bytes,
        )
    }

    fn receive(&mut self, datagram: &[u8], source: SocketAddr) -> Result<(), RtcError> {
        match Receive::new(Protocol::Udp, source, self.address, datagram)
            .map(|received| Input::Receive(Instant::now(), received))
        {
            Ok(input) if self.rtc.accepts(&input) => self.rtc.handle_input(input),
            Ok(_) | Err(_) => Ok(()),
        }
    }
}

pub struct Viewer {
    connection: Connection,
    feed: Feed,
    mid: Option<Mid>,
    last_rewind: Instant,
    _place: OwnedSemaphorePermit,
}

impl Viewer {
    pub(crate) fn new(connection: Connection, feed: Feed, place: OwnedSemaphorePermit) -> Self {
        Self { connection, feed, mid: None, last_rewind: Instant::now(), _place: place }
    }

    /// Sends all that is due. Gives when more will be, or `None` if the browser has gone.
    async fn send_due(&mut self) -> Result<Option<Instant>, RtcError> {
        loop {
            match self.connection.rtc.poll_output()? {
                Output::Timeout(_) if !self.connection.rtc.is_alive() => return Ok(None),
                Output::Timeout(due) => return Ok(Some(due)),
                Output::Transmit(datagram) => {
                    self.connection
                        .socket
                        .send_to(&datagram.contents, datagram.destination)
                        .await?;
                }
                Output::Event(Event::MediaAdded(media)) => self.mid = Some(media.mid),
                Output::Event(Event::Connected) => self.feed.rewind(),
                Output::Event(Event::KeyframeRequest(_))
                    if self.last_rewind.elapsed() > REWIND_AT_MOST_EVERY =>
                {
                    self.last_rewind = Instant::now();
                    self.feed.rewind();
                }
                Output::Event(
                    Event::Closed
                    | Event::IceConnectionStateChange(IceConnectionState::Disconnected),
                ) => return Ok(None),
                Output::Event(_) => {}
            }
        }
    }

    async fn stream(&mut self) -> Result<(), RtcError> {
        let connect_by = Instant::now() + CONNECT_WITHIN;
        let mut next_write = Instant::now();
        let mut datagram = vec![0; 2_000];
        while let Some(due) = self.send_due().await? {
            let Self { connection, feed, mid, .. } = self;
            let is_connected = connection.rtc.is_connected();
            let next = async {
                sleep_until(next_write.into()).await;
                feed.next().await
            };
            tokio::select! {
                received = connection.socket.recv_from(&mut datagram) => {
                    let (size, source) = received?;
                    connection.receive(&datagram[..size], source)?;
                }
                () = sleep(due.saturating_duration_since(Instant::now())) => {}
                () = sleep_until(connect_by.into()), if !is_connected => break,
                packet = next, if is_connected => {
                    let Some((mid, packet)) = mid.zip(packet) else { break };
                    connection.write(mid, packet)?;
                    next_write = Instant::now() + BETWEEN_FRAMES;
                }
            }
            connection.rtc.handle_input(Input::Timeout(Instant::now()))?;
        }
        Ok(())
    }

    /// Streams until the browser goes, the capture fails or `stop` ends.
    pub async fn serve(mut self, stop: impl Future<Output = ()>) {
        tokio::select! {
            ended = self.stream() => tracing::debug!(?ended, "a viewer has gone"),
            () = stop => {}
        }
        // The browser would otherwise show its last frame as live, until its own timeout.
        if self.connection.rtc.close().is_ok() {
            let _ = self.send_due().await;
        }
    }
}
