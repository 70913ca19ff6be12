//! The load generator: each caller makes its next call when the last is answered.
//!
//! It frames HTTP/2 itself. A library's client costs as much as the server, and would be what is measured.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::Interest;
use tokio::net::TcpStream;

pub use crate::http2::Content;
use crate::http2::*;

pub trait Caller {
    /// From [`framed`]; `None` when it has no more to ask.
    fn request(&mut self) -> Option<Bytes>;

    /// The token or the ticket for the request that it gave last.
    fn bearer(&self) -> Option<&str> {
        None
    }

    /// Panics on a wrong answer. A refused call is counted, and does not come here.
    fn check(&mut self, reply: &[u8]);
}

pub fn framed(message: &impl prost::Message) -> Bytes {
    [&[0][..], &(message.encoded_len() as u32).to_be_bytes(), &message.encode_to_vec()].concat().into()
}

#[derive(Clone, Copy, Default)]
pub struct Measure {
    /// Of answered calls, a second.
    pub rate: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub answered: usize,
    pub refused: usize,
}

impl Measure {
    pub fn of(mut latencies: Vec<Duration>, took: Duration, refused: usize) -> Self {
        latencies.sort();
        let percentile = |part: usize| {
            latencies.get(latencies.len() * part / 100).map_or(0.0, |latency| latency.as_secs_f64() * 1e3)
        };
        Self {
            rate: latencies.len() as f64 / took.as_secs_f64(),
            p50_ms: percentile(50),
            p99_ms: percentile(99),
            answered: latencies.len(),
            refused,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Load<'a> {
    /// `Service/Method`, in our package.
    pub method: &'a str,
    pub connections: usize,
    pub streams: usize,
    pub seconds: f64,
    /// Calls begun a second, while there are idle callers. Infinite for as many as the server answers.
    pub pace: f64,
    pub content: Content,
}

impl Load<'_> {
    /// `caller` makes the one with each number.
    pub fn run<C: Caller>(&self, address: &str, caller: impl Fn(usize) -> C) -> Measure {
        let callers = |connection| (0..self.streams).map(|stream| caller(connection * self.streams + stream)).collect();
        let mut connections: Vec<_> =
            (0..self.connections).map(|number| Connection::new(self.method, self.content, callers(number))).collect();
        let started = Instant::now();
        let until = started + Duration::from_secs_f64(self.seconds);
        crate::block_on(futures_util::future::join_all(
            connections
                .iter_mut()
                .map(|connection| connection.run(address, started, until, self.pace / self.connections as f64)),
        ));
        let took = started.elapsed();
        let refused = connections.iter().map(|connection| connection.refused).sum();
        Measure::of(connections.into_iter().flat_map(|connection| connection.latencies).collect(), took, refused)
    }

    /// As `run`, where no call may be refused.
    pub fn serve<C: Caller>(&self, address: &str, caller: impl Fn(usize) -> C) -> Measure {
        let measure = self.run(address, caller);
        assert_eq!(measure.refused, 0, "{} was refused", self.method);
        measure
    }
}

struct Call<C> {
    caller: C,
    started: Instant,
    unsent: Bytes,
    window_used: i64,
    reply: Vec<u8>,
}

struct Connection<C> {
    content: Content,
    header_block: Vec<u8>,
    idle: Vec<(C, Vec<u8>)>,
    calls: HashMap<u32, Call<C>>,
    sending: VecDeque<u32>,
    next_stream: u32,
    window: i64,
    stream_window: i64,
    received: u32,
    out: BytesMut,
    latencies: Vec<Duration>,
    refused: usize,
}

impl<C: Caller> Connection<C> {
    fn new(method: &str, content: Content, callers: Vec<C>) -> Self {
        Self {
            content,
            header_block: header_block(method, content),
            idle: callers.into_iter().map(|caller| (caller, Vec::new())).collect(),
            calls: HashMap::new(),
            sending: VecDeque::new(),
            next_stream: 1,
            window: DEFAULT_WINDOW,
            stream_window: DEFAULT_WINDOW,
            received: 0,
            out: preface(),
            latencies: Vec::new(),
            refused: 0,
        }
    }

    async fn run(&mut self, address: &str, started: Instant, until: Instant, pace: f64) {
        let socket = TcpStream::connect(address).await.unwrap();
        let mut unread = BytesMut::new();
        socket.set_nodelay(true).unwrap();
        loop {
            self.begin_calls(until, (started.elapsed().as_secs_f64() * pace) as u32);
            if self.calls.is_empty() && (self.idle.is_empty() || Instant::now() >= until) {
                return;
            }
            self.send_data();
            if !self.out.is_empty() {
                self.out.advance(socket.try_write(&self.out).unwrap_or(0));
            }
            let interest =
                if self.out.is_empty() { Interest::READABLE } else { Interest::READABLE | Interest::WRITABLE };
            if pace.is_finite() {
                let _ = tokio::time::timeout(Duration::from_millis(1), socket.ready(interest)).await;
            } else {
                socket.ready(interest).await.unwrap();
            }
            unread.reserve(256 << 10);
            assert!(!matches!(socket.try_read_buf(&mut unread), Ok(0)), "the server hung up");
            while let Some(&[a, b, c, kind, flags, ref stream @ ..]) = unread.first_chunk::<9>() {
                let end = 9 + u32::from_be_bytes([0, a, b, c]) as usize;
                let stream = u32::from_be_bytes(*stream);
                let Some(payload) = unread.get(9..end) else { break };
                self.receive(kind, flags, stream, payload);
                unread.advance(end);
            }
            // So that a busy connection lets the others have their turn.
            tokio::task::yield_now().await;
        }
    }

    fn begin_calls(&mut self, until: Instant, due: u32) {
        let started = Instant::now();
        while let Some((mut caller, reply)) = self.idle.pop_if(|_| started < until && self.next_stream / 2 < due) {
            let Some(unsent) = caller.request() else { continue };
            caller.bearer().inspect(|bearer| add_authorization(&mut self.header_block, bearer));
            put_frame(&mut self.out, HEADERS, END_HEADERS, self.next_stream, &self.header_block);
            self.header_block.splice(2.., [0xc1, 0xc0, 0xbf, 0xbe]);
            self.calls.insert(self.next_stream, Call { caller, started, unsent, window_used: 0, reply });
            self.sending.push_back(self.next_stream);
            self.next_stream += 2;
            self.send_data();
        }
    }

    fn send_data(&mut self) {
        while let Some(&stream) = self.sending.front() {
            let Some(call) = self.calls.get_mut(&stream).filter(|call| !call.unsent.is_empty()) else {
                self.sending.pop_front();
                continue;
            };
            let room =
                self.window.min(self.stream_window - call.window_used).min(call.unsent.len().min(FRAME_BYTES) as i64);
            if room <= 0 {
                return;
            }
            let data = call.unsent.split_to(room as usize);
            put_frame(&mut self.out, DATA, if call.unsent.is_empty() { END_STREAM } else { 0 }, stream, &data);
            self.window -= room;
            call.window_used += room;
        }
    }

    fn receive(&mut self, kind: u8, flags: u8, stream: u32, mut payload: &[u8]) {
        match (kind, self.calls.get_mut(&stream)) {
            (DATA, Some(call)) => {
                call.reply.extend_from_slice(payload);
                self.received += payload.len() as u32;
                if self.received > OUR_WINDOW / 2 {
                    put_frame(&mut self.out, WINDOW_UPDATE, 0, 0, &std::mem::take(&mut self.received).to_be_bytes());
                }
                if flags & END_STREAM != 0 {
                    self.finish(stream);
                }
            }
            (HEADERS, Some(_)) if flags & END_STREAM != 0 => self.finish(stream),
            (RST_STREAM, Some(_)) => self.finish(stream),
            (WINDOW_UPDATE, Some(call)) => call.window_used -= i64::from(payload.get_u32()),
            (WINDOW_UPDATE, None) if stream == 0 => self.window += i64::from(payload.get_u32()),
            (PING, _) if flags & ACK == 0 => put_frame(&mut self.out, PING, ACK, 0, payload),
            (SETTINGS, _) if flags & ACK == 0 => {
                while payload.has_remaining() {
                    if let (INITIAL_WINDOW_SIZE, size) = (payload.get_u16(), payload.get_u32()) {
                        self.stream_window = size.into();
                    }
                }
                put_frame(&mut self.out, SETTINGS, ACK, 0, &[]);
            }
            _ => {}
        }
    }

    fn finish(&mut self, stream: u32) {
        let Call { mut caller, started, mut reply, .. } = self.calls.remove(&stream).unwrap();
        let message = match self.content {
            Content::Json => Some(&reply[..]).filter(|json| !json.is_empty() && !json.starts_with(br#"{"code""#)),
            _ => reply.get(5..),
        };
        match message {
            Some(message) => {
                self.latencies.push(started.elapsed());
                caller.check(message);
            }
            None => self.refused += 1,
        }
        reply.clear();
        self.idle.push((caller, reply));
    }
}
