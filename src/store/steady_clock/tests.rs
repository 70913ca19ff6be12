use super::*;

const SECOND: i64 = 1_000_000;
const HOUR: i64 = 3600 * SECOND;
const START: i64 = 1_800_000_000 * SECOND;

/// A clock, and the true time that has passed since `START`.
struct Simulation {
    clock: SteadyClock,
    passed: i64,
    recorded_steps: i64,
}

impl Simulation {
    fn new() -> Self {
        Self { clock: SteadyClock::new(Instant::now()), passed: 0, recorded_steps: 0 }
    }

    fn now(&self) -> Instant {
        self.clock.origin + Duration::from_micros(self.passed as u64)
    }

    /// Reads a wall clock that is `wall_error` ahead of the true time. The answer takes `latency` to arrive.
    fn read(&mut self, wall_error: i64, latency: i64, floor: Option<i64>) {
        let asked = self.now();
        let time = START + self.passed + wall_error;
        self.passed += latency;
        let recorded_steps = self.recorded_steps;
        self.clock
            .observe(&WallReading { time, asked, answered: self.now(), recorded_steps, unstepped_floor: None }, floor);
        self.recorded_steps = self.clock.unrecorded_steps().unwrap_or(recorded_steps);
    }

    /// Reads it once a second. `wall_error` is given the time that has passed.
    fn run(&mut self, seconds: i64, wall_error: impl Fn(i64) -> i64) {
        for _ in 0..seconds {
            self.read(wall_error(self.passed), 0, None);
            self.passed += SECOND;
        }
    }

    /// How far the store's time is ahead of the true time.
    fn error(&self) -> i64 {
        self.clock.at(self.now()).unwrap() - START - self.passed
    }
}

#[test]
fn a_small_step_is_slewed_away_and_a_large_one_forward_is_not() {
    for step in [SECOND, -SECOND, 2 * SECOND, -2 * SECOND, 2 * SECOND + 1, HOUR, 87_600 * HOUR] {
        let mut simulation = Simulation::new();
        simulation.run(5, |_| 0);
        simulation.run(2, |_| step);
        assert!(simulation.error().abs() <= 1000, "{step}");
        simulation.run(20_000, |_| step);
        assert_eq!(simulation.error(), if step.abs() <= 2 * SECOND { step } else { 0 });
    }
}

#[test]
fn the_lead_after_a_step_back_is_closed_by_five_milliseconds_a_second() {
    let mut simulation = Simulation::new();
    simulation.run(5, |_| 0);
    simulation.run(1000, |_| -HOUR);
    assert_eq!(simulation.error(), -5 * SECOND);
    simulation.run(9 * 86_400, |_| -HOUR);
    assert_eq!(simulation.error(), -HOUR);
}

#[test]
fn the_unstepped_time_holds_through_steps_on_a_server_that_sees_them_and_on_one_that_starts_later() {
    for step in [HOUR, -HOUR] {
        let mut first = Simulation::new();
        first.run(5, |_| 0);
        first.run(15, |_| step);
        first.clock.rejoin_wall_clock(first.now());
        let mut later = Simulation { passed: first.passed, recorded_steps: first.recorded_steps, ..Simulation::new() };
        later.read(step, 0, None);
        for simulation in [first, later] {
            assert_eq!(simulation.clock.unstepped_at(simulation.now()), Some(START + simulation.passed));
            assert_eq!((simulation.error(), simulation.clock.skew()), (step, step));
        }
    }
}

#[test]
fn many_small_steps_do_not_add_up() {
    let mut simulation = Simulation::new();
    simulation.run(3600, |passed| passed / 4);
    assert!(simulation.error().abs() < SECOND / 100);
}

#[test]
fn drift_is_followed() {
    for parts_per_million in [-100, 100] {
        let mut simulation = Simulation::new();
        simulation.run(86_400, |passed| passed * parts_per_million / SECOND);
        assert!((simulation.error() - 86_400 * parts_per_million).abs() < 1000);
    }
}

#[test]
fn a_slow_first_answer_is_corrected_and_a_later_one_does_no_harm() {
    let mut simulation = Simulation::new();
    simulation.read(0, 4 * SECOND, None);
    simulation.read(0, 100, None);
    assert_eq!(simulation.error(), -100);
    simulation.read(0, 4 * SECOND, None);
    assert_eq!(simulation.error(), -100);
}

#[test]
fn a_later_time_in_the_store_is_followed_and_an_earlier_one_is_not() {
    let mut simulation = Simulation::new();
    simulation.read(-HOUR, 0, Some(START));
    assert_eq!((simulation.error(), simulation.clock.lead()), (0, HOUR));
    simulation.read(-HOUR, 0, Some(START - 30 * SECOND));
    assert_eq!(simulation.error(), 0);
}

#[test]
fn the_wall_clock_is_rejoined_only_once_it_has_settled() {
    for step in [HOUR, -HOUR] {
        let mut simulation = Simulation::new();
        simulation.run(60, |_| 0);
        simulation.run(9, |_| step);
        simulation.clock.rejoin_wall_clock(simulation.now());
        assert!(simulation.error().abs() < SECOND);
        simulation.run(1, |_| step);
        simulation.clock.rejoin_wall_clock(simulation.now());
        assert_eq!(simulation.error(), step);
    }
}
