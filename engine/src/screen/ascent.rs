//! Training round after round, against the clock. A quick climb finds where the advantage ends, and the rest of the
//! time goes to the rounds on either side of that.

use super::{Screen, ScreenError};
use crate::model::Model;
use crate::network::{Family, Shape};
use crate::pairs::{Setting, SettingRequest};
use crate::training::{Course, Rate, Stage};
use std::collections::BTreeMap;

/// Of the whole time, for each round of the quick climb.
const QUICK: f64 = 0.025;
/// Of the time that is left: for the round before the last with an advantage, for that one, and for each beyond.
const SHARES: [f64; 3] = [0.2, 0.35, 0.55];
/// In the first stage, which shows how fast the device is.
const FIRST_SAMPLES: u64 = 20_000;
const LEAST_SAMPLES: u64 = 5000;
/// With fewer a network learns little, and with more a GPU waits for its launches.
const STEPS_A_SECOND: f64 = 1000.0;
const BATCHES: [u64; 2] = [500, 10_000];

pub struct Ascent<'a> {
    screen: &'a Screen<'a>,
    setting: Setting,
    shape: Shape,
    /// Samples a second, once it is known.
    rate: Option<f64>,
    /// By rounds: the best so far, with or without an advantage.
    pub models: BTreeMap<usize, Model>,
    pub stages: usize,
}

fn accuracy(model: &Model) -> f64 {
    model.test.map_or(0.0, |test| test.accuracy)
}

fn has_advantage(model: &Model) -> bool {
    model.test.is_some_and(|test| test.significant)
}

impl<'a> Ascent<'a> {
    pub fn new(screen: &'a Screen, setting: Setting, family: Family) -> Self {
        Self { screen, setting, shape: Shape::of(family), rate: None, models: BTreeMap::new(), stages: 0 }
    }

    /// From `first`, at first by `stride` rounds at a time, until the host's clock shows `deadline`.
    pub async fn run(&mut self, first: usize, mut stride: usize, deadline: f64) -> Result<(), ScreenError> {
        let (host, full) = (self.screen.host, self.setting.cipher().rounds());
        let left = || if host.is_stopped() { 0.0 } else { deadline - host.seconds() };
        let (whole, quick) = (left(), QUICK * self.screen.seconds);
        self.attempt(first, None, 0.0).await?;
        self.attempt(first, Some(first), quick).await?;
        while let Some(top) = self.top().filter(|&top| top < full && left() > whole / 2.0) {
            stride = stride.min(full - top);
            if !self.attempt(top + stride, Some(top), quick).await? {
                if stride == 1 {
                    break;
                }
                stride /= 2;
            }
        }

        let top = self.top().unwrap_or(first);
        let below = self.models.range(..top).next_back().map(|(&rounds, _)| rounds);
        if let Some(below) = below.filter(|_| left() > quick) {
            self.attempt(below, Some(below), SHARES[0] * left()).await?;
        }
        if left() > quick {
            self.attempt(top, below.or(Some(top)), SHARES[1] * left()).await?;
        }
        while let Some(top) = self.top().filter(|&top| top < full && left() > quick) {
            if !self.attempt(top + 1, Some(top), SHARES[2] * left()).await? {
                break;
            }
        }
        if left() > quick {
            let top = self.top().unwrap_or(first);
            self.attempt(top, Some(top), left()).await?;
        }
        // Of the rounds beyond, only the first says something.
        self.models.split_off(&(self.top().unwrap_or(first) + 2));
        Ok(())
    }

    /// The most rounds with an advantage.
    pub fn top(&self) -> Option<usize> {
        self.models.iter().rev().find(|(_, model)| has_advantage(model)).map(|(&rounds, _)| rounds)
    }

    /// From the weights for `from` rounds. Says whether this one has an advantage.
    async fn attempt(&mut self, rounds: usize, from: Option<usize>, seconds: f64) -> Result<bool, ScreenError> {
        let model = self.train(rounds, from, seconds).await?;
        let Some(model) = model else { return Ok(false) };
        let found = has_advantage(&model);
        let verdict = if found { "" } else { ", no advantage" };
        self.screen.host.note(&format!("round {rounds}"), &format!("accuracy {:.4}{verdict}", accuracy(&model)));
        // Without an advantage the accuracies are noise, and the later model has had more time.
        let is_better = |old: &Model| !has_advantage(old) || found && accuracy(&model) > accuracy(old);
        if self.models.get(&rounds).is_none_or(is_better) {
            self.models.insert(rounds, model);
        }
        Ok(found)
    }

    /// None if the host stopped it.
    pub async fn train(
        &mut self,
        rounds: usize,
        from: Option<usize>,
        seconds: f64,
    ) -> Result<Option<Model>, ScreenError> {
        let (Screen { host, device, seed, .. }, usual) = (self.screen, Stage::default());
        let samples = self.rate.map_or(FIRST_SAMPLES, |rate| ((rate * seconds) as u64).max(LEAST_SAMPLES));
        let batch = self.rate.map_or(0, |rate| (rate / STEPS_A_SECOND) as u64).clamp(BATCHES[0], BATCHES[1]);
        let stage = Stage {
            setting: SettingRequest { rounds: Some(rounds), ..self.setting.request() },
            seed: *seed,
            samples,
            batch: batch - batch % BATCHES[0],
            test: samples / 3,
            shape: self.shape.clone(),
            rate: if self.shape.family == Family::Dbitnet {
                Rate::Ramp { peak: 0.005, warmup: 0.03 }
            } else {
                usual.rate
            },
            ..usual
        };
        let start = from.and_then(|from| self.models.get(&from)).map(|model| (Default::default(), model.clone()));
        let began = host.seconds();
        let trained = Course::new(vec![stage], false, start, Vec::new())?.run_until_stopped(device, 0, *host).await?;
        // Setting a stage up takes time too, so a short one understates the rate. The next may not overrun, though.
        self.rate = Some(samples as f64 / (host.seconds() - began).max(1e-3));
        self.stages += 1;
        Ok(trained.map(|(model, _)| model))
    }
}
