//! The first layer as formulas: as it is, with a step for its activation, and on the paper's input words.

use super::published::{self, NETWORK_SLACK, claim};
use super::{Lab, Parts};
use crate::explain::FirstLayer;
use crate::model::Model;
use crate::network::{Activation, Architecture, Network, Shape};
use crate::report::{Check, Measured, Part};
use crate::training::{Rate, Stage, Teacher, TrainingError};

/// Scaling its sums changes no step. It leaves a gradient only to the cases that are about to tip over, and without
/// that the filters drift until many are constant.
const STEEPNESS: f32 = 30.0;

pub async fn formulas(lab: &Lab<'_>) -> Parts {
    let subject = lab.subject(&lab.setting(5)?).await?;
    let (model, setting) = (lab.weights_of(&subject)?, &subject.setting);

    let own = model.network.architecture();
    let shape = Shape { stem: Activation::Heaviside, ..own.shape.clone() };
    let (mut values, stem) = (model.network.values().to_vec(), own.layout().layers[0]);
    stem.gamma().chain(stem.beta()).for_each(|index| values[index] *= STEEPNESS);
    let network =
        Network::new(Architecture { shape: shape.clone(), ..own.clone() }, values).map_err(TrainingError::from)?;
    let teacher = Model { setting: setting.clone(), ..(**model).clone() };
    let (samples, rate) = (lab.size(lab.size(6_000_000)), Rate::Ramp { peak: 0.003, warmup: 0.03 });
    let (request, named) = (setting.request(), Teacher::Model(subject.name.clone()));
    let stage = Stage { setting: request, shape, samples, rate, batch: 1000, teacher: named, ..Stage::default() };
    let (stepped, after) = lab.train_with(stage, Some(Model { network, ..teacher.clone() }), Some(teacher)).await?;
    let before = lab.test(&*subject.distinguisher, setting).await?;

    let accuracies = [(&subject.name[..], before), ("with a Heaviside stem", after)]
        .map(|(name, tally)| Check::new(format!("{name}, accuracy"), Measured::accuracy(&tally), None));
    let is_alike = (before.accuracy() - after.accuracy()).abs() <= NETWORK_SLACK;
    let same = claim(format!("the two are within {NETWORK_SLACK}"), is_alike, published::rounds(setting) == Some(5));
    let mut parts = vec![
        Part::note(
            "A filter of the first layer reads one bit of each input word, and fires where its ReLU is above zero. Each \
             formula is a shortest sum of products for that, and & binds before |. With many input words it may hold on \
             only some of the cases. In the paper, 8 of 32 filters never fire, and 25 on the paper's words.",
        ),
        FirstLayer::part(model, &subject.name),
        FirstLayer::part(
            &stepped,
            &format!("With a Heaviside stem, after learning its own scores of {samples} samples"),
        ),
        Part::comparison("A step in place of the ReLU", [&accuracies[..], &[same.reduced_if(lab.quick)]].concat()),
    ];
    let words = lab.words_for_masks(setting);
    if words != *setting.inputs() {
        let reader = lab.reading(&subject, &words).await?;
        parts.push(FirstLayer::part(lab.weights_of(&reader)?, &reader.name));
    }
    Ok(parts)
}
