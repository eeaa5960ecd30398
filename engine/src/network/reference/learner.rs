//! Training by Burn's autodiff. The weights and the optimiser stay on the host.

use super::{Block, Residual, read};
use crate::device::{DeviceError, Pending};
use crate::evaluation::Tally;
use crate::network::{Learner, Lesson, Loss, State, Step};
use burn::tensor::activation::{log_sigmoid, sigmoid};
use burn::tensor::module::batch_norm_train;
use burn::tensor::{Device, Tensor};
use std::future::ready;

struct Autodiff {
    device: Device,
    lesson: Lesson,
    state: State,
    gradients: Vec<f32>,
    tally: Tally,
}

pub fn learner(device: &Device, lesson: &Lesson, state: State) -> Box<dyn Learner> {
    let (device, gradients) = (device.clone().autodiff(), vec![0.0; state.values.len()]);
    Box::new(Autodiff { device, lesson: lesson.clone(), state, gradients, tally: Tally::default() })
}

impl Autodiff {
    async fn differentiate(&mut self, step: &Step<'_>) -> Result<(), DeviceError> {
        let Lesson { architecture, inputs, stream, batch, loss, focus, .. } = &self.lesson;
        let samples = stream.draw(step.first, *batch);
        let module = Residual::new(architecture, &self.state.values, &self.device);
        let mut statistics = Vec::new();
        let logits = module.forward(module.bits(inputs, &samples.pairs, &self.device), |block: &Block, z| {
            let rows = z.dims()[0] as f32;
            let norm = batch_norm_train(z, block.gamma.val(), block.beta.val(), architecture.epsilon.into());
            statistics.push([norm.mean.inner(), norm.variance.inner() * (rows / (rows - 1.0))]);
            norm.output
        });
        let targets = self.lesson.targets(step, 0..*batch, &samples.labels);
        let targets = Tensor::<1>::from_floats(&targets[..], &self.device);
        let cross_entropy =
            |logits: Tensor<1>, targets: Tensor<1>| logits.clone() * (1.0 - targets) - log_sigmoid(logits);
        let mut losses = match loss {
            Loss::CrossEntropy => cross_entropy(logits.clone(), targets.clone()),
            Loss::SquaredError => (sigmoid(logits.clone()) - targets.clone()).square(),
        };
        if *focus > 0.0 {
            let wanted = targets.clone().log() - (-targets).log1p();
            losses = losses + cross_entropy(logits.clone() * *focus, sigmoid(wanted * *focus)) / *focus;
        }
        let all = losses.mean().backward();
        let mut flat = Vec::new();
        for (block, statistics) in module.blocks.iter().zip(statistics) {
            flat.extend(block.kernel.grad(&all).map(|kernel| kernel.flatten(0, 1)));
            flat.extend(block.gamma.grad(&all).into_iter().chain(block.beta.grad(&all)).chain(statistics));
            flat.extend(block.bias.as_ref().and_then(|bias| bias.grad(&all)));
        }
        flat.extend(module.output_kernel.grad(&all).map(|kernel| kernel.flatten(0, 1)));
        flat.extend(module.output_bias.grad(&all));
        self.gradients.copy_from_slice(&read(Tensor::cat(flat, 0)).await?);
        self.tally += Tally::of(&read(logits).await?, &samples.labels);
        Ok(())
    }
}

impl Learner for Autodiff {
    fn learn(&mut self, steps: &[Step]) -> Result<(), DeviceError> {
        for step in steps {
            cubecl::future::block_on(self.differentiate(step))?;
            step.update.apply_all(&self.lesson.architecture.layout(), &self.gradients, &mut self.state);
        }
        Ok(())
    }

    fn take_tally(&mut self) -> Pending<'_, Tally> {
        Box::pin(ready(Ok(std::mem::take(&mut self.tally))))
    }

    fn state(&mut self) -> Pending<'_, State> {
        Box::pin(ready(Ok(self.state.clone())))
    }

    fn gradients(&mut self) -> Pending<'_, Vec<f32>> {
        Box::pin(ready(Ok(self.gradients.clone())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Role;
    use crate::pairs::uniform;
    use crate::training::Optimiser;
    use burn::optim::{AdamWConfig, Optimizer};

    /// All paths share the update rule, so comparing them cannot check it.
    #[test]
    fn the_update_rule_is_burns_adamw_on_the_penalised_gradient() {
        let optimiser = Optimiser { beta1: 0.9, beta2: 0.99, epsilon: 1e-12, l2: 0.05, decay: 0.3, momentum: 0.9 };
        let burns = AdamWConfig::new().with_beta_2(0.99).with_epsilon(1e-12).with_weight_decay(0.3).build();
        let tensor = |values: &[f32]| Tensor::<1>::from_floats(values, &Device::flex());
        let (mut values, mut first, mut second) = (uniform(0, 50), [0.0; 50], [0.0; 50]);
        let (mut expected, mut moments) = (tensor(&values), None);
        for done in 0..10 {
            let gradients: Vec<f32> = uniform(done + 1, 50).iter().map(|value| value - 0.5).collect();
            optimiser.update(done, 0.02).apply(Role::Kernel, &gradients, [&mut values, &mut first, &mut second]);
            (expected, moments) = burns.step(0.02, expected.clone(), tensor(&gradients) + expected * 0.1, moments);
        }
        for (value, expected) in values.iter().zip(pollster::block_on(read(expected)).unwrap()) {
            assert!((value - expected).abs() < 1e-5, "{value} against {expected}");
        }
    }
}
