//! Memory for the bodies of requests and of replies.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Smaller bodies take nothing, so that large ones cannot crowd them out.
const FREE_BYTES: u64 = 16 << 10;

/// Bytes as a semaphore. It counts kibibytes, since permits are taken in 32 bits.
pub struct Quota {
    free: Arc<Semaphore>,
    pub limit: u64,
}

/// What one body has taken.
#[derive(Default)]
pub struct Share(Option<OwnedSemaphorePermit>);

impl Quota {
    pub fn new(limit: u64) -> Self {
        Self { free: Arc::new(Semaphore::new((limit / 1024) as usize)), limit }
    }

    /// Grows the share to cover a body of this size. False if too little is free.
    pub fn cover(&self, share: &mut Share, size: u64) -> bool {
        let held = share.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits) as u64;
        let lacking = (size.saturating_sub(FREE_BYTES) / 1024).saturating_sub(held);
        if lacking == 0 {
            return true;
        }
        let Ok(more) = self.free.clone().try_acquire_many_owned(lacking.try_into().unwrap_or(u32::MAX)) else {
            return false;
        };
        match &mut share.0 {
            Some(permit) => permit.merge(more),
            none => *none = Some(more),
        }
        true
    }

    pub fn share_for(&self, size: u64) -> Option<Share> {
        let mut share = Share::default();
        self.cover(&mut share, size).then_some(share)
    }

    pub fn taken(&self) -> u64 {
        1024 * (self.limit / 1024 - self.free.available_permits() as u64)
    }
}

impl Share {
    /// The share is held for as long as anything holds the bytes.
    pub fn attach(self, bytes: Vec<u8>) -> Bytes {
        struct Covered {
            bytes: Vec<u8>,
            _share: Share,
        }
        impl AsRef<[u8]> for Covered {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        Bytes::from_owner(Covered { bytes, _share: self })
    }
}
