//! Runs a schedule. A *worker* takes a group of subbands, cuts it, and searches its subbands one by one.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::cut::{Cut, DeviceCutter, Filler, Learnt};
use super::memory::Place;
use super::schedule::{Pass, Schedule};
use super::store::Store;
use super::subband::{HostRoom, SubbandSearch};
use crate::compute::opencl::Device;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::tones::outcome::Outcome;
use crate::tones::plan::Group;
use crate::tones::tally::Tally;
use crate::tones::watch::{Watch, worst_of};

/// The share of the progress that the cutting stands for.
const CUTTING_SHARE: f64 = 0.15;

type AfterSubband<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// What the workers share.
struct Shared<'a> {
    schedule: &'a Schedule<'a>,
    next_pass: AtomicUsize,
    /// Held while a worker designs its filters and cuts. Workers that did so together would all be late.
    cutting: Mutex<()>,
    room: HostRoom,
    tally: &'a Mutex<Tally>,
    watch: &'a Watch<'a>,
    after_subband: &'a AfterSubband<'a>,
    total_work: f64,
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    device: Option<&'a Device>,
    /// What the last group left, which the next one may use again.
    search: Option<SubbandSearch<'a>>,
    store: Option<Store>,
    cutter: Option<DeviceCutter<'a>>,
}

/// Searches the subbands that `tally` lacks. Fails with [`Error::Interrupted`] only if no worker has a worse error.
pub(in crate::tones) fn run_workers(
    schedule: &Schedule,
    tally: &Mutex<Tally>,
    watch: &Watch,
    after_subband: &AfterSubband,
) -> Result<(), Error> {
    let shared = &Shared {
        schedule,
        next_pass: AtomicUsize::new(0),
        cutting: Mutex::new(()),
        room: HostRoom::new(schedule.holders),
        tally,
        watch,
        after_subband,
        total_work: schedule.plan.total_work(),
    };
    let outcomes = std::thread::scope(|scope| {
        let start = |&device| {
            let work = move || {
                Worker { shared, device, search: None, store: None, cutter: None }
                    .run()
                    .inspect_err(|_| watch.stop())
            };
            let thread = std::thread::Builder::new().spawn_scoped(scope, work);
            thread.map_err(|error| Error::Threads(error.to_string()))
        };
        let threads: Vec<_> = schedule.workers.iter().map(start).collect();
        let outcomes =
            threads.into_iter().map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic)));
        outcomes.collect()
    });
    worst_of(outcomes)
}

impl Worker<'_> {
    fn run(mut self) -> Result<(), Error> {
        let Shared { schedule, next_pass, tally, watch, total_work, .. } = self.shared;
        while let Some(Pass { group, place }) = schedule.passes.get(next_pass.fetch_add(1, Ordering::Relaxed))
        {
            let done =
                group.subbands.clone().take_while(|&subband| lock(tally).is_done(group, subband)).count();
            let rest = group.with(group.subbands.start + done..group.subbands.end);
            watch.advance((schedule.plan.work(group) - schedule.plan.work(&rest)) / total_work)?;
            if !rest.subbands.is_empty() {
                self.search_group(&rest, *place)?;
            }
        }
        Ok(())
    }

    fn search_group(&mut self, group: &Group, place: Place) -> Result<(), Error> {
        let Shared { schedule, cutting, room, tally, watch, after_subband, total_work, .. } = self.shared;
        let plan = schedule.plan;
        let geometry = plan.geometry(group);
        let count = group.subbands.len();
        let mut search = match self.search.take().filter(|search| search.geometry == geometry) {
            Some(search) => search,
            None => {
                self.cutter = None;
                watch.time("set up", || SubbandSearch::new(schedule, geometry, self.device, room, watch))?
            }
        };
        let mut store = match self.store.take().and_then(|store| store.reused(geometry, count, place)) {
            Some(store) => store,
            None => Store::new(geometry, count, place, self.device, schedule.temporary_folder)?,
        };
        let share = plan.work(group) / total_work;
        search.free_samples();
        if schedule.workers.len() == 1 {
            room.spares.free_all();
        }
        let cutting = lock(cutting);
        let cut = Cut::design(plan, group, schedule.features.simd, &schedule.pool, watch)?;
        let learnt = self.fill(&cut, place, &mut store, CUTTING_SHARE * share)?;
        drop(cutting);
        lock(tally).add_cut(plan, group, plan.samples(group), |bank, all_repairs| {
            for (design, &Learnt { repairs, .. }) in cut.designs.iter().zip(&learnt) {
                bank.add_design(&plan.recording, design, group.subbands.clone(), group.center_hz);
                bank.add_span(design, geometry.grid.samples(), repairs.lost);
                all_repairs.add(repairs);
            }
        });
        for subband in group.subbands.clone() {
            // An earlier run with other groups may have finished it.
            if !lock(tally).is_done(group, subband) {
                let searched = search.search(group, subband, &mut store, cut.subband(&learnt, subband))?;
                let outcome = watch.time("describe", || Outcome::of(plan, group, subband, &searched));
                lock(tally).add_subband(plan, group, subband, outcome);
                after_subband()?;
            }
            watch.advance((1.0 - CUTTING_SHARE) * share / count as f64)?;
        }
        self.search = Some(search);
        self.store = Some(store);
        Ok(())
    }

    /// That counts as `progress` of the whole search.
    fn fill(
        &mut self,
        cut: &Cut,
        place: Place,
        store: &mut Store,
        progress: f64,
    ) -> Result<Vec<Learnt>, Error> {
        let Shared { schedule, watch, .. } = self.shared;
        let pool = &schedule.pool;
        let on_device =
            self.device.filter(|_| place == Place::Device).zip(schedule.cutting_sizes(&store.geometry));
        if let (None, Some((device, sizes))) = (&self.cutter, on_device) {
            self.cutter = Some(pool.install(|| watch.time("set up", || DeviceCutter::new(device, sizes)))?);
        }
        Filler::new(cut, pool, watch, progress)
            .fill_store(store, self.cutter.as_mut().filter(|_| on_device.is_some()))
    }
}
