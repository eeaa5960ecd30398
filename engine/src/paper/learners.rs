//! Other learners in place of the network, or of its last layers.

use super::published::{self, NETWORK_SLACK};
use super::{Lab, PaperError, Parts};
use crate::distinguisher::{Subject, score};
use crate::evaluation::Tally;
use crate::explain::bits_of;
use crate::lanes::{add_scaled, pieces};
use crate::network::{Architecture, Lesson, Network, Shape, State};
use crate::pairs::{InputWords, Pairs, Purpose, Samples, Setting, Stream};
use crate::report::{Check, Figure, Measured, Part};
use crate::training::{Plan, Stage, TrainingError};
use crate::trees::{Grower, Growth, Quantiles};
use rayon::prelude::*;

const TREES: usize = 100;
/// Bytes of features that the trees are given at most.
const MAX_FEATURES: usize = 1 << 29;
/// Samples that a task turns into features, those that go through a network together, and those that set the levels.
const PART: usize = 4096;
const FEW: usize = 32;
/// The widest pair that the perceptron takes.
const MAX_BITS: usize = 64;

/// From some pairs to their features, one pair after another.
type Features<'a> = &'a (dyn Fn(&Pairs) -> Vec<f32> + Sync);

struct Data {
    training: Samples,
    test: Samples,
}

pub async fn compare(lab: &Lab<'_>) -> Parts {
    lab.other_learners(&lab.subject(&lab.setting(5)?).await?).await
}

impl Lab<'_> {
    pub async fn other_learners(&self, subject: &Subject) -> Parts {
        let (setting, probe, model) = (&subject.setting, self.probe(subject)?, self.weights_of(subject)?);
        let size = self.size(self.size(1_000_000)) as usize;
        let [training, test] = [Purpose::Training, Purpose::Test]
            .map(|purpose| Stream::new(setting, self.seed, purpose).draw_many(0, size));
        let (data, raw) = (Data { training, test }, InputWords::new(setting.cipher(), "raw")?);
        let bits = |pairs: &Pairs| bits_of(&raw, pairs);

        let is_published = published::rounds(setting) == Some(5);
        let check = |name: String, tally: Tally, printed: Option<(&str, f64)>| {
            let figure = printed.filter(|_| is_published);
            let figure = figure.map(|(printed, spread)| Figure::sampled(printed, 1e6).with_slack(spread).or_more());
            Check::new(name, Measured::accuracy(&tally), figure).reduced_if(self.quick)
        };
        let boosted = self.trees(&data, &bits, Growth::BOOSTING);
        let mut on_bits = vec![
            check("boosted trees".into(), boosted, Some(published::TABLE_9[0])),
            check("random forest".into(), self.trees(&data, &bits, Growth::forest(TREES)), None),
            check("logistic regression".into(), data.by_descent(&bits, false, |margin| score(-margin)), None),
            check("SVM, quadratic kernel".into(), data.by_descent(&bits, true, |margin| f32::from(margin < 1.0)), None),
        ];
        if raw.count() * raw.bits() <= MAX_BITS {
            on_bits.push(check("MLP, 128 and 64 units".into(), self.perceptron(setting, &raw, size).await?, None));
        }

        let tower = 2 * model.network.architecture().shape.depth;
        let layers = [(tower, "the tower"), (tower + 1, "the first dense layer")];
        let inside = layers.into_iter().zip(&published::TABLE_9[1..]).map(|((layer, name), &(printed, spread))| {
            let results = |pairs: &Pairs| {
                let inputs = bits_of(setting.inputs(), pairs);
                inputs
                    .chunks(FEW * probe.input_len())
                    .flat_map(|few| probe.results(&probe.forward(few), layer))
                    .collect()
            };
            let count = Vec::len(&results(&data.test.pairs.slice(0..1)));
            let tally = self.trees(&data, &results, Growth::BOOSTING);
            check(
                format!("boosted trees on the {count} outputs of {name}"),
                tally,
                Some((printed, spread + NETWORK_SLACK)),
            )
        });
        let mut inside: Vec<Check> = inside.collect();
        inside.push(check("the whole network".into(), self.test(&*subject.distinguisher, setting).await?, None));
        Ok(vec![
            Part::note(format!(
                "Each learns from {size} samples, and is tested on as many others. The trees are {TREES}."
            )),
            Part::comparison(format!("Accuracy on the {} bits of a pair", raw.count() * raw.bits()), on_bits),
            Part::comparison(format!("Accuracy inside {}", subject.name), inside),
        ])
    }

    fn trees(&self, Data { training, test }: &Data, features: Features, growth: Growth) -> Tally {
        let first = training.pairs.slice(0..PART.min(training.pairs.len));
        let sample = features(&first);
        let count = sample.len() / first.len;
        let scale = |feature: usize| Quantiles::of(sample[feature..].iter().step_by(count).copied().collect());
        let scales: Vec<Quantiles> = (0..count).map(scale).collect();
        let levels = |pairs: &Pairs| -> Vec<Vec<u8>> {
            let values = features(pairs);
            let column = |(feature, scale): (usize, &Quantiles)| {
                values[feature..].iter().step_by(count).map(|&value| scale.level(value)).collect()
            };
            scales.iter().enumerate().map(column).collect()
        };

        let rows = training.labels.len().min(MAX_FEATURES / count);
        let mut columns = vec![Vec::new(); count];
        for wave in pieces(rows, PART * rayon::current_num_threads()) {
            self.host.progress("features", wave.start as u64, rows as u64);
            let (wave, parts) = (training.pairs.slice(wave.clone()), Vec::from_iter(pieces(wave.len(), FEW * FEW)));
            for part in parts.into_par_iter().map(|part| levels(&wave.slice(part))).collect::<Vec<_>>() {
                columns.iter_mut().zip(part).for_each(|(column, part)| column.extend(part));
            }
        }
        let mut logits = vec![0.0; rows];
        let grower = Grower::new(growth, &columns, &training.labels[..rows], &mut logits, self.seed);
        let forest = grower.forest(TREES, |done| self.host.progress("trees", done, TREES as u64));
        let parts = Vec::from_iter(pieces(test.labels.len(), FEW * FEW)).into_par_iter();
        let logits: Vec<f32> = parts.flat_map_iter(|part| forest.logits(&levels(&test.pairs.slice(part)))).collect();
        Tally::of(&logits, &test.labels)
    }

    /// Our network with each bit for a word, one position and no blocks is a plain perceptron.
    async fn perceptron(&self, setting: &Setting, raw: &InputWords, samples: usize) -> Result<Tally, PaperError> {
        let bits = raw.names().flat_map(|name| (0..raw.bits()).map(move |bit| format!("{name} >> {bit}")));
        let inputs = InputWords::new(setting.cipher(), &bits.collect::<Vec<_>>().join(", "))?;
        let shape = Shape { depth: 0, filters: 128, head: vec![64], ..Shape::default() };
        let architecture = Architecture { positions: 1, words: inputs.count(), shape, epsilon: 1e-3 };
        let (setting_request, samples) = (setting.request(), samples as u64);
        let plan =
            Plan::new(Stage { setting: setting_request, samples, epochs: 5, seed: self.seed, ..Stage::default() })?;
        let (cpu, lesson) = (self.device.host(), Lesson { architecture, inputs, ..plan.lesson() });
        let first = Network::untrained(lesson.architecture.clone(), self.seed).map_err(TrainingError::from)?;
        let mut learner = cpu.learner(&lesson, State::from(&first));
        learner.learn(&(0..plan.steps()).map(|done| plan.step(done)).collect::<Vec<_>>())?;
        let network = Network::new(lesson.architecture, learner.state().await?.values).map_err(TrainingError::from)?;
        self.test(&*cpu.distinguisher(&network, &lesson.inputs), setting).await
    }
}

impl Data {
    /// One pass of stochastic descent on a weight for each bit, and perhaps for each two. `pull` is the loss's
    /// slope against the margin.
    fn by_descent(&self, bits: Features, is_quadratic: bool, pull: impl Fn(f32) -> f32) -> Tally {
        let each = |samples: &Samples, visit: &mut dyn FnMut(usize, &[f32])| {
            for part in pieces(samples.labels.len(), PART) {
                let all = bits(&samples.pairs.slice(part.clone()));
                for (index, bits) in part.clone().zip(all.chunks(all.len() / part.len())) {
                    // A constant first, for the bias and the single bits.
                    visit(index, &[1.0].into_iter().chain(bits.iter().map(|bit| 2.0 * bit - 1.0)).collect::<Vec<_>>());
                }
            }
        };
        let width = 1 + bits(&self.test.pairs.slice(0..1)).len();
        let mut weights = vec![vec![0.0; width]; if is_quadratic { width } else { 1 }];
        let logit = |weights: &[Vec<f32>], signs: &[f32]| {
            let mut sums = vec![0.0; width];
            weights.iter().zip(signs).for_each(|(row, &sign)| add_scaled(&mut sums, row, sign));
            sums.iter().zip(signs).map(|(sum, sign)| sum * sign).sum::<f32>()
        };
        let (count, rate) = (self.training.labels.len() as f32, 0.2 / (weights.len() * width) as f32);
        each(&self.training, &mut |index, signs| {
            let label = 2.0 * self.training.labels[index] as f32 - 1.0;
            let step = label * pull(label * logit(&weights, signs)) * rate * (1.0 - index as f32 / count);
            if step != 0.0 {
                weights.iter_mut().zip(signs).for_each(|(row, sign)| add_scaled(row, signs, sign * step));
            }
        });
        let mut logits = Vec::new();
        each(&self.test, &mut |_, signs| logits.push(logit(&weights, signs)));
        Tally::of(&logits, &self.test.labels)
    }
}
