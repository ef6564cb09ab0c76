//! What the commands do with a compiled program. Each tool returns a report that prints as text or as JSON.

pub mod author;
#[cfg(feature = "cli")]
pub mod corpora;
#[cfg(feature = "cli")]
pub mod fit;
#[cfg(feature = "cli")]
pub mod fuzz;
#[cfg(feature = "cli")]
pub mod measure;
pub mod pack;
#[cfg(feature = "cli")]
pub mod refine;
pub mod report;
#[cfg(feature = "cli")]
pub mod serve;

/// Maps items on some threads, each with a worker of its own, and keeps their order.
pub fn share_out<T: Sync, U: Send, W: FnMut(&T) -> U>(
    items: &[T],
    threads: usize,
    new_worker: impl Fn() -> W + Sync,
) -> Vec<U> {
    let map = |share: &[T]| share.iter().map(new_worker()).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| map(share))).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|it| it.expect("no worker panics"))
            .collect()
    })
}
