//! CloneSet.

use crate::{Result, input::Object, plan::Planning};

pub fn plan<'a>(subject: &'a Object<'a>, _plan: &mut Planning<'a>) -> Result<()> {
    Err(subject.invalid("kind", "is not planned yet"))
}
