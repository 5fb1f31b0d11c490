//! Runs a schedule. A *worker* does one [job](super::jobs) after another: it cuts a group of subbands, or searches one of those.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::cut::{Cut, CutSubband, DeviceCutter, Filler, Learnt};
use super::jobs::{CutGroup, Job, Jobs};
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
    steps: CuttingSteps,
    room: HostRoom,
    tally: &'a Mutex<Tally>,
    watch: &'a Watch<'a>,
    after_subband: &'a AfterSubband<'a>,
    total_work: f64,
}

/// One worker at a time takes each step. Workers that took one together would all be late.
#[derive(Default)]
struct CuttingSteps {
    design: Mutex<()>,
    on_device: Mutex<()>,
    on_host: Mutex<()>,
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    device: Option<&'a Device>,
    jobs: &'a Jobs<'a>,
    /// What the last job left, which the next one may use again.
    search: Option<SubbandSearch<'a>>,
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
        steps: CuttingSteps::default(),
        room: HostRoom::new(schedule.holders),
        tally,
        watch,
        after_subband,
        total_work: schedule.plan.total_work(),
    };
    let next_pass = AtomicUsize::new(0);
    let stores = schedule.workers.len() / schedule.devices;
    let of_devices =
        Vec::from_iter((0..schedule.devices).map(|_| Jobs::new(&schedule.passes, &next_pass, stores)));
    let outcomes = std::thread::scope(|scope| {
        let start = |(&device, jobs)| {
            let work = move || {
                Worker { shared, device, jobs, search: None, cutter: None }
                    .run()
                    .inspect_err(|_| watch.stop())
            };
            let thread = std::thread::Builder::new().spawn_scoped(scope, work);
            thread.map_err(|error| Error::Threads(error.to_string()))
        };
        let threads: Vec<_> = schedule.workers.iter().zip(of_devices.iter().cycle()).map(start).collect();
        let outcomes =
            threads.into_iter().map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic)));
        outcomes.collect()
    });
    worst_of(outcomes)
}

impl Drop for Worker<'_> {
    /// The others may be waiting for its job.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.shared.watch.stop();
        }
    }
}

impl<'a> Worker<'a> {
    fn run(mut self) -> Result<(), Error> {
        while let Some(job) = self.jobs.take(self.shared.watch)? {
            match job {
                Job::Cut(pass, store) => self.cut_what_is_left(pass, store)?,
                Job::Search(group, subband, cut) => {
                    self.search_subband(&group, subband, cut)?;
                    self.jobs.end_search(group);
                }
            }
        }
        Ok(())
    }

    fn search_for(&mut self, group: &Group) -> Result<&mut SubbandSearch<'a>, Error> {
        let Shared { schedule, room, watch, .. } = self.shared;
        let geometry = schedule.plan.geometry(group);
        let search = match self.search.take().filter(|search| search.geometry == geometry) {
            Some(search) => search,
            None => {
                self.cutter = None;
                watch.time("set up", || SubbandSearch::new(schedule, geometry, self.device, room, watch))?
            }
        };
        Ok(self.search.insert(search))
    }

    fn cut_what_is_left(
        &mut self,
        Pass { group, place }: &Pass,
        store: Option<Box<Store>>,
    ) -> Result<(), Error> {
        let Shared { schedule, tally, watch, total_work, .. } = self.shared;
        let done = group.subbands.clone().take_while(|&subband| lock(tally).is_done(group, subband)).count();
        let rest = group.with(group.subbands.start + done..group.subbands.end);
        watch.advance((schedule.plan.work(group) - schedule.plan.work(&rest)) / total_work)?;
        if rest.subbands.is_empty() {
            self.jobs.skip_cut(store);
            return Ok(());
        }
        self.cut(rest, *place, store)
    }

    fn cut(&mut self, group: Group, place: Place, store: Option<Box<Store>>) -> Result<(), Error> {
        let Shared { schedule, steps, room, tally, watch, total_work, .. } = self.shared;
        let plan = schedule.plan;
        let geometry = plan.geometry(&group);
        let count = group.subbands.len();
        self.search_for(&group)?.free_samples();
        let mut store = match store.and_then(|store| store.reused(geometry, count, place)) {
            Some(store) => store,
            None => Store::new(geometry, count, place, self.device, schedule.temporary_folder)?,
        };
        let share = plan.work(&group) / total_work;
        if schedule.workers.len() == 1 {
            room.spares.free_all();
        }
        let turn = lock(&steps.design);
        let cut = Cut::design(plan, &group, schedule.features.simd, &schedule.pool, watch)?;
        drop(turn);
        let learnt = self.fill(&cut, place, &mut store, CUTTING_SHARE * share)?;
        lock(tally).add_cut(plan, &group, plan.samples(&group), |bank, all_repairs| {
            for (design, &Learnt { repairs, .. }) in cut.designs.iter().zip(&learnt) {
                bank.add_design(&plan.recording, design, group.subbands.clone(), group.center_hz);
                bank.add_span(design, geometry.grid.samples(), repairs.lost);
                all_repairs.add(repairs);
            }
        });
        let subbands =
            group.subbands.clone().map(|subband| (subband, cut.subband(&learnt, subband))).collect();
        self.jobs.add_searches(CutGroup { group, store }, subbands);
        Ok(())
    }

    fn search_subband(
        &mut self,
        CutGroup { group, store }: &CutGroup,
        subband: usize,
        cut: CutSubband,
    ) -> Result<(), Error> {
        let Shared { schedule, tally, watch, after_subband, total_work, .. } = self.shared;
        let plan = schedule.plan;
        // An earlier run with other groups may have finished it.
        if !lock(tally).is_done(group, subband) {
            let searched = self.search_for(group)?.search(group, subband, store, cut)?;
            let outcome = watch.time("describe", || Outcome::of(plan, group, subband, &searched));
            lock(tally).add_subband(plan, group, subband, outcome);
            after_subband()?;
        }
        watch.advance((1.0 - CUTTING_SHARE) * plan.work(group) / total_work / group.subbands.len() as f64)
    }

    /// That counts as `progress` of the whole search.
    fn fill(
        &mut self,
        cut: &Cut,
        place: Place,
        store: &mut Store,
        progress: f64,
    ) -> Result<Vec<Learnt>, Error> {
        let Shared { schedule, steps, watch, .. } = self.shared;
        let pool = &schedule.pool;
        let on_device =
            self.device.filter(|_| place == Place::Device).zip(schedule.cutting_sizes(&store.geometry));
        if let (None, Some((device, sizes))) = (&self.cutter, on_device) {
            self.cutter = Some(pool.install(|| watch.time("set up", || DeviceCutter::new(device, sizes)))?);
        }
        let mut filler = Filler::new(cut, pool, watch, progress);
        if let Some(cutter) = self.cutter.as_mut().filter(|_| on_device.is_some()) {
            let _turn = lock(&steps.on_device);
            filler.cut_on_device(store, cutter)?;
        }
        let _turn = lock(&steps.on_host);
        filler.fill_store(store)
    }
}
