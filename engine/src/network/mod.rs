//! Gohr's residual network and DBitNet: their shapes and weights, and the paths that run them.

mod architecture;
#[cfg(feature = "native")]
pub mod check;
pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
mod layout;
mod learner;
#[cfg(feature = "gpu")]
pub mod reference;
pub mod rules;
pub mod team;
mod weights;

pub use architecture::{Activation, Architecture, ArchitectureError, Family, Padding, Shape, Shortcut};
pub use layout::{Form, Layer, Layout, Role, Tensor};
pub use learner::{Learner, Lesson, Loss, State, Step, Update};
pub use weights::Network;
