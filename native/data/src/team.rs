//! The workers of a fit, and the few patterns in which they share values.

use std::sync::Arc;

use serde::Serialize;
use serde::de::{Deserialize, DeserializeOwned};

use crate::collective::{Collective, Solo};
use crate::error::{Error, Result};

/// Longer messages go in several exchanges.
const PART_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Team {
    link: Arc<dyn Collective>,
    rank: usize,
    size: usize,
}

impl Team {
    pub fn new(link: Arc<dyn Collective>) -> Team {
        Team { rank: link.rank(), size: link.size(), link }
    }

    pub fn solo() -> Team {
        Team::new(Arc::new(Solo))
    }

    /// For work that this worker does by itself, but should give up if the team has failed.
    pub fn apart(&self) -> Team {
        Team { link: self.link.clone(), rank: 0, size: 1 }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn check(&self) -> Result<()> {
        self.link.check()
    }

    /// Sends each worker its own bytes, and returns what each sent here.
    pub fn scatter(&self, mut outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        if self.size == 1 {
            return self.check().map(|()| outgoing);
        }
        let mut incoming = vec![Vec::new(); self.size];
        let own = std::mem::take(&mut outgoing[self.rank]);
        loop {
            let rests: Vec<_> =
                outgoing.iter_mut().map(|message| message.split_off(message.len().min(PART_BYTES))).collect();
            // Everyone hears whether anyone has more, so all stop together.
            let has_more = rests.iter().any(|rest| !rest.is_empty());
            outgoing.iter_mut().for_each(|message| message.push(has_more.into()));
            let parts = self.link.exchange(&outgoing.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
            let mut goes_on = false;
            for (whole, mut part) in incoming.iter_mut().zip(parts) {
                goes_on |= part.pop() == Some(1);
                if whole.is_empty() { *whole = part } else { whole.extend(part) }
            }
            if !goes_on {
                incoming[self.rank] = own;
                return Ok(incoming);
            }
            outgoing = rests;
        }
    }

    /// Sends each worker its own value, and returns what each sent here.
    pub fn deal<T: Serialize + DeserializeOwned>(&self, values: Vec<T>) -> Result<Vec<T>> {
        if self.size == 1 {
            return self.check().map(|()| values);
        }
        self.scatter(values.iter().map(encode).collect())?.iter().map(|bytes| decode(bytes)).collect()
    }

    /// Every worker's value, by rank.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<Vec<T>> {
        if self.size == 1 {
            return self.check().map(|()| vec![value]);
        }
        self.gather_bytes(encode(&value))?.iter().map(|bytes| decode(bytes)).collect()
    }

    pub fn gather_bytes(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        self.scatter(vec![bytes; self.size])
    }

    /// Merges every worker's value, in the same order on all of them.
    pub fn reduce<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        merge: impl FnMut(T, T) -> T,
    ) -> Result<T> {
        Ok(self.gather(value)?.into_iter().reduce(merge).expect("a team has a worker"))
    }

    /// Merges every worker's list, place by place.
    pub fn reduce_each<T: Serialize + DeserializeOwned>(
        &self,
        values: Vec<T>,
        merge: impl Fn(T, T) -> T,
    ) -> Result<Vec<T>> {
        self.reduce(values, |all, more| {
            all.into_iter().zip(more).map(|(one, other)| merge(one, other)).collect()
        })
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("writing to memory cannot fail")
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::garbled())
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    /// One of two workers that swap messages through a shared slot each.
    struct Pair(usize, Arc<(Barrier, [Mutex<Vec<u8>>; 2])>);

    impl Collective for Pair {
        fn rank(&self) -> usize {
            self.0
        }

        fn size(&self) -> usize {
            2
        }

        fn exchange(&self, outgoing: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
            let (rank, (barrier, slots)) = (self.0, &*self.1);
            assert!(outgoing.iter().all(|message| message.len() <= PART_BYTES + 1));
            *slots[rank].lock().unwrap() = outgoing[1 - rank].to_vec();
            barrier.wait();
            let mut incoming = vec![outgoing[rank].to_vec(); 2];
            incoming[1 - rank] = slots[1 - rank].lock().unwrap().clone();
            barrier.wait();
            Ok(incoming)
        }

        fn check(&self) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_long_message_from_one_worker_arrives_whole() {
        let shared = Arc::new((Barrier::new(2), Default::default()));
        let long: Vec<u8> = (0..2 * PART_BYTES + 5).map(|index| (index % 251) as u8).collect();
        let [first, second] = [0, 1].map(|rank| Team::new(Arc::new(Pair(rank, shared.clone()))));
        std::thread::scope(|scope| {
            scope
                .spawn(|| assert_eq!(first.scatter(vec![vec![1], long.clone()]).unwrap(), [vec![1], vec![]]));
            assert!(second.scatter(vec![vec![], vec![2]]).unwrap() == [long.clone(), vec![2]]);
        });
    }
}
