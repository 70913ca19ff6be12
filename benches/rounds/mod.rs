//! Compares in interleaved rounds, because a shared machine's speed drifts between runs.

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// What each contender measured in each round. The first contender is ours.
pub struct Rounds<T>(pub Vec<Vec<T>>);

impl<T> Rounds<T> {
    pub fn run(rounds: usize, contenders: usize, mut measure: impl FnMut(usize) -> T) -> Self {
        Self((0..rounds).map(|_| (0..contenders).map(&mut measure).collect()).collect())
    }

    pub fn median(&self, contender: usize, figure: impl Fn(&T) -> f64) -> f64 {
        median(self.0.iter().map(|round| figure(&round[contender])))
    }

    /// The median over the rounds of the first contender's figure divided by this one's.
    pub fn ratio(&self, contender: usize, figure: impl Fn(&T) -> f64) -> f64 {
        median(self.0.iter().map(|round| figure(&round[0]) / figure(&round[contender])))
    }
}
