//! SidecarSet: injection at admission, and the upgrade of injected pods.

use crate::{Admission, Admitted, Invalid, Result, input::Object, plan::Planning};

pub fn plan_upgrade<'a>(subject: &'a Object<'a>, _plan: &mut Planning<'a>) -> Result<()> {
    Err(subject.invalid("kind", "is not planned yet"))
}

pub fn inject(_pods: &[Admission<'_>], _plan: &mut Planning<'_>) -> Result<Vec<Admitted>> {
    Err(Invalid::request("pods", "are not injected yet"))
}
