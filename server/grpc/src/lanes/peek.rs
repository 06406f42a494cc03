//! Telling an admission from its first bytes, so that a call is given to its lane, or refused, before it is read.

use podplan_api::numbers::{plan_spread_request as spread, plan_update_request as update};
use podplan_service::Rpc;
use prost::encoding::{WireType, decode_key, decode_varint};

use crate::limit::Class;

/// Enough for the time and the options, which come before the objects.
pub const BYTES: usize = 1024;
/// A tail this short holds `max_operations` at most.
const LONGEST_NUMBER_FIELD: u64 = 6;

/// `head` is the start of a large message of `length` bytes. `None`: the class depends on what follows.
pub fn class(rpc: Rpc, mut head: &[u8], length: usize) -> Option<Class> {
    let (admitted, facts) = match rpc {
        Rpc::PlanInjection | Rpc::Review | Rpc::Convert => return Some(Class::Admission),
        Rpc::Describe | Rpc::Mask => return Some(Class::Large),
        Rpc::PlanUpdate => (update::EDIT, update::FACTS),
        Rpc::PlanSpread => (spread::PODS, spread::FACTS),
    };
    let unseen = length.saturating_sub(head.len()) as u64;
    loop {
        let size = match decode_key(&mut head).ok()? {
            (number, _) if number == admitted => return Some(Class::Admission),
            (number, _) if number == facts => return Some(Class::Large),
            (_, WireType::LengthDelimited) => decode_varint(&mut head).ok()?,
            (_, WireType::Varint) => decode_varint(&mut head).map(|_| 0).ok()?,
            _ => return None,
        };
        if (unseen + head.len() as u64).saturating_sub(size) <= LONGEST_NUMBER_FIELD {
            return Some(Class::Large);
        }
        head = head.get(usize::try_from(size).ok()?..)?;
    }
}

#[cfg(test)]
mod tests {
    use podplan_api::v1::{self, plan_spread_request, plan_update_request::Form};
    use prost::Message;

    use super::*;

    fn peek(rpc: Rpc, parts: &[&[u8]]) -> Option<bool> {
        let message = parts.concat();
        class(rpc, &message[..BYTES], message.len()).map(|class| class == Class::Admission)
    }

    #[test]
    fn the_head_decides_unless_more_than_a_number_follows_the_objects() {
        let large = v1::Json { form: Some(v1::json::Form::Raw(vec![b' '; 100_000].into())) };
        let objects = v1::Objects { items: vec![large], ..Default::default() };
        let blank = v1::PlanUpdateRequest::default;
        let options = [("name".to_owned(), "value".to_owned())].into();
        let form = Some(Form::Objects(objects.clone()));
        let update = v1::PlanUpdateRequest { form, options, max_operations: 100_000, ..blank() }.encode_to_vec();
        let object = Some(v1::Json { form: Some(v1::json::Form::Raw("{}".into())) });
        let edit = Some(v1::WorkloadEdit { object: object.clone(), old_object: object.clone(), reserve: false });
        let edit = v1::PlanUpdateRequest { edit, ..blank() }.encode_to_vec();
        let form = Some(Form::Facts(v1::UpdateFacts { name: "x".repeat(100_000), ..Default::default() }));
        let facts = v1::PlanUpdateRequest { form, failures: vec![Default::default(); 9], ..blank() }.encode_to_vec();

        assert_eq!(peek(Rpc::PlanUpdate, &[&update]), Some(false));
        assert_eq!(peek(Rpc::PlanUpdate, &[&facts]), Some(false));
        assert_eq!(peek(Rpc::PlanUpdate, &[&edit, &update]), Some(true));
        assert_eq!(peek(Rpc::PlanUpdate, &[&update, &edit]), None);
        assert_eq!(peek(Rpc::PlanUpdate, &[&[0xff; 2000]]), None);

        let form = Some(plan_spread_request::Form::Objects(objects));
        let upkeep = v1::PlanSpreadRequest { form, ..Default::default() }.encode_to_vec();
        let pods = vec![v1::Admission { pod: object, ..Default::default() }];
        let pods = v1::PlanSpreadRequest { pods, ..Default::default() }.encode_to_vec();
        assert_eq!(peek(Rpc::PlanSpread, &[&upkeep]), Some(false));
        assert_eq!(peek(Rpc::PlanSpread, &[&pods, &upkeep]), Some(true));
    }
}
