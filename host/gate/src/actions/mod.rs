//! Actions on the screen: from what a skill asks for to the exact input, and the effect that policy
//! must judge.

mod drawn_field;
mod gesture;
mod keys;
mod launch;
pub mod operation;
mod plan;
mod planning;
pub mod point_target;
mod question;
mod read_back;
mod slider;
mod touch;
mod typing;
mod view_press;
