use std::fmt;

/// One of the 64 squares. They are ordered a1, b1, … h8.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square(u8);

impl Square {
    /// The square on `file` and `rank`, both counted from 0.
    pub const fn new(file: u8, rank: u8) -> Option<Self> {
        if file < 8 && rank < 8 { Some(Self::at(file, rank)) } else { None }
    }

    /// The square called `name`, such as `e4` or `E4`.
    ///
    /// ```
    /// use chess_rules::engine::Square;
    ///
    /// let e4 = Square::from_name("e4").unwrap();
    /// assert_eq!((e4.file(), e4.rank()), (4, 3));
    /// assert_eq!(Square::from_name("i9"), None);
    /// ```
    pub fn from_name(name: &str) -> Option<Self> {
        match *name.as_bytes() {
            [file, rank] => Self::new(file.to_ascii_lowercase().wrapping_sub(b'a'), rank.wrapping_sub(b'1')),
            _ => None,
        }
    }

    pub(crate) const fn at(file: u8, rank: u8) -> Self {
        Self::from_index(rank * 8 + file)
    }

    pub(crate) const fn from_index(index: u8) -> Self {
        Self(index & 63)
    }

    /// The file: 0 for a, 7 for h.
    pub const fn file(self) -> u8 {
        self.0 & 7
    }

    /// The rank: 0 for the first, 7 for the eighth.
    pub const fn rank(self) -> u8 {
        (self.0 >> 3) & 7
    }

    // The mask lets the compiler drop the bounds check of every table look-up.
    pub(crate) const fn index(self) -> usize {
        (self.0 & 63) as usize
    }

    /// The square `distance` further in square order. The caller knows that it is on the board.
    pub(crate) const fn offset(self, distance: i8) -> Self {
        Self::from_index(self.0.wrapping_add_signed(distance))
    }

    pub(crate) const fn step(self, files: i8, ranks: i8) -> Option<Self> {
        Self::new(self.file().wrapping_add_signed(files), self.rank().wrapping_add_signed(ranks))
    }

    pub(crate) const fn file_letter(self) -> char {
        (b'a' + self.file()) as char
    }

    pub(crate) const fn rank_digit(self) -> char {
        (b'1' + self.rank()) as char
    }

    /// The name in lower case, such as `e4`.
    pub fn name(self) -> String {
        let mut name = String::with_capacity(2);
        self.append_to(&mut name);
        name
    }

    #[inline]
    pub(crate) fn append_to(self, text: &mut String) {
        text.push(self.file_letter());
        text.push(self.rank_digit());
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file_letter(), self.rank_digit())
    }
}

impl fmt::Debug for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
