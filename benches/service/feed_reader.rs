//! A reader of the feed that costs little beside the server: it frames HTTP/2 itself, and decodes few fields.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;

use bytes::{Buf, Bytes, BytesMut};
use chess_rules::proto::{EventKind, WatchGamesRequest};
use prost::Message;

use crate::http2::*;
use crate::load::framed;
use crate::support::PATIENCE;

const STREAM: u32 = 1;

/// The part of a `WatchGamesResponse` that is checked.
#[derive(Message)]
pub struct Event {
    #[prost(enumeration = "EventKind", tag = 2)]
    kind: i32,
    #[prost(message, tag = 4)]
    pub game: Option<Revision>,
}

/// The part of a `Game` that tells one revision from all others.
#[derive(Message, PartialEq, Eq, Hash)]
pub struct Revision {
    #[prost(bytes = "bytes", tag = 1)]
    game_id: Bytes,
    #[prost(int32, tag = 3)]
    revision: i32,
}

/// One `WatchGames` call on a connection of its own. It yields each message, and blocks until there is one.
pub struct FeedReader {
    socket: BufReader<TcpStream>,
    frame: Vec<u8>,
    undecoded: BytesMut,
    /// Bytes that have been taken from our windows since they were last opened.
    received: u32,
    has_ended: bool,
}

impl FeedReader {
    /// Returns once the first bookmark has come.
    pub fn open(address: &str, request: &WatchGamesRequest) -> Self {
        let mut out = preface();
        put_frame(&mut out, HEADERS, END_HEADERS, STREAM, &header_block("GameService/WatchGames", Content::Grpc));
        put_frame(&mut out, DATA, END_STREAM, STREAM, &framed(request));
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(&out).unwrap();
        let socket = BufReader::with_capacity(256 << 10, socket);
        let mut reader = Self { socket, frame: Vec::new(), undecoded: BytesMut::new(), received: 0, has_ended: false };
        assert_eq!(reader.next().expect("the feed was refused").kind(), EventKind::Bookmark);
        reader
    }

    fn decode(&mut self) -> Option<Event> {
        let length = self.undecoded.get(1..5)?.get_u32() as usize;
        let event = Event::decode(self.undecoded.get(5..5 + length)?).unwrap();
        self.undecoded.advance(5 + length);
        Some(event)
    }

    fn read_frame(&mut self) {
        let mut head = [0; 9];
        self.socket.read_exact(&mut head).unwrap();
        let [a, b, c, kind, flags, ..] = head;
        let length = u32::from_be_bytes([0, a, b, c]);
        self.frame.resize(length as usize, 0);
        self.socket.read_exact(&mut self.frame).unwrap();

        let mut out = BytesMut::new();
        match kind {
            DATA => {
                self.undecoded.extend_from_slice(&self.frame);
                self.received += length;
            }
            HEADERS => self.has_ended = flags & END_STREAM != 0,
            RST_STREAM => self.has_ended = true,
            PING if flags & ACK == 0 => put_frame(&mut out, PING, ACK, 0, &self.frame),
            SETTINGS if flags & ACK == 0 => put_frame(&mut out, SETTINGS, ACK, 0, &[]),
            _ => {}
        }
        if self.received > OUR_WINDOW / 2 {
            let increment = std::mem::take(&mut self.received).to_be_bytes();
            put_frame(&mut out, WINDOW_UPDATE, 0, 0, &increment);
            put_frame(&mut out, WINDOW_UPDATE, 0, STREAM, &increment);
        }
        self.socket.get_mut().write_all(&out).unwrap();
    }
}

impl Iterator for FeedReader {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        loop {
            let event = self.decode();
            if event.is_some() || self.has_ended {
                return event;
            }
            self.read_frame();
        }
    }
}
