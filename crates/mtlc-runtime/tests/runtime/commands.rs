//! Commands that are started, and calls that are interrupted.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::Duration,
};

use mtlc_runtime::{
    Buffer, Command, CpuMode, Device, ElementType, Error, Event, Finished, Grid, Interrupt, Module,
    Pending, Program, RunOptions, Value,
};

use crate::fixture::{device, ints, kernel, scalar, to_ints};

const ONE: Grid = Grid::Threadgroups([1; 3]);

/// Its kernel appends a digit to its first buffer, after adding the second. It faults at -1, and
/// never ends at -2.
fn load(device: &Device) -> Module {
    let body = "while (((volatile constant int*)words)[0] == -2) {}
                out[words[0] < 0 ? 99999 : 0] = 10 * (out[0] + as_type<int>(real[0])) + words[0];";
    let mut executable = kernel(body).constants(1).executable();
    executable.pipelines[0].immutable_bindings = vec![false, true];
    device.load(Program::from_parts(executable, None, None).unwrap())
}

fn arguments(target: &Buffer, source: Option<&Buffer>, digit: i64) -> Vec<Value> {
    let array = |buffer| Value::in_buffer(ElementType::I32, vec![1], buffer).unwrap();
    vec![array(target), source.map_or(ints(&[0]), array), scalar(ElementType::I32, digit)]
}

fn start(module: &Module, arguments: Vec<Value>, after: &[Event]) -> Pending<Finished> {
    module.start_dispatch("k", arguments, ONE, &RunOptions::default(), after).unwrap()
}

fn number(buffer: &Buffer) -> Result<i32, Error> {
    let mut bytes = [0; 4];
    buffer.read(0, &mut bytes).map(|()| i32::from_le_bytes(bytes))
}

fn words<const N: usize>(device: &Device) -> [Buffer; N] {
    [0; N].map(|_| Buffer::zeroed(device, 4).unwrap())
}

pub fn check_order(device: &Device) {
    let (module, [a, b, c], (gate, trigger)) = (load(device), words(device), Event::manual());
    let first = start(&module, arguments(&a, None, 1), &[gate]);
    start(&module, arguments(&b, Some(&a), 2), &[]);
    let last = start(&module, arguments(&a, None, 3), &[]);
    // What shares nothing with them goes ahead.
    start(&module, arguments(&c, None, 4), &[]).wait().unwrap();
    assert!(!first.event().is_done() && last.event().wait_timeout(Duration::ZERO).is_none());
    trigger.end(Ok(()));
    assert_eq!([&b, &a, &c].map(|buffer| number(buffer).unwrap()), [12, 13, 4]);
    assert!(first.event().times().unwrap().ended <= last.event().times().unwrap().began);

    let host = vec![ints(&[4]), ints(&[1]), scalar(ElementType::I32, 6)];
    assert_eq!(to_ints(&start(&module, host, &[]).wait().unwrap().1[0]), [56]);
}

#[test]
fn commands_that_share_a_buffer_keep_their_order() {
    check_order(&device(CpuMode::Exact));
}

#[test]
fn threads_that_start_commands_on_the_same_buffers_do_not_deadlock() {
    let device = device(CpuMode::Exact);
    let buffers = words::<2>(&device);
    thread::scope(|scope| {
        for thread in 0..4 {
            let (device, mut buffers) = (&device, buffers.clone());
            buffers.rotate_left(thread % 2);
            scope.spawn(move || {
                for [a, b] in (0..200).map(|_| buffers.clone()) {
                    let command = Command::new(device).writing(&a).writing(&b);
                    let count =
                        |buffer| Buffer::write(&buffer, 0, &(number(&buffer)? + 1).to_le_bytes());
                    command.start(move || [a, b].into_iter().try_for_each(count)).unwrap();
                }
            });
        }
    });
    device.finish().unwrap();
    assert_eq!(buffers.each_ref().map(|buffer| number(buffer).unwrap()), [800; 2]);
}

#[test]
fn a_failure_skips_what_follows_until_it_has_been_reported() {
    let device = device(CpuMode::Exact);
    let (module, [a, b, c], (gate, trigger)) = (load(&device), words(&device), Event::manual());
    let failed = start(&module, arguments(&a, Some(&c), -1), &[gate]);
    let reader = start(&module, arguments(&b, Some(&a), 1), &[]);
    let unharmed = start(&module, arguments(&c, None, 2), &[]);
    trigger.end(Ok(()));
    unharmed.wait().unwrap();
    let error = number(&b).unwrap_err();
    assert!(matches!(&error, Error::Skipped { cause } if cause.contains("faulted")), "{error}");
    assert_eq!([&a, &b, &c].map(|buffer| number(buffer).unwrap()), [0, 0, 2]);
    assert!(matches!(reader.wait(), Err(Error::Skipped { .. })));
    start(&module, arguments(&a, None, 3), &[]).wait().unwrap();
    let follower = start(&module, arguments(&c, None, 4), &[failed.event().clone()]);
    assert!(matches!(follower.wait(), Err(Error::Skipped { .. })));
    assert!(matches!(failed.wait(), Err(Error::Fault { .. })));
    device.finish().unwrap();

    // Nobody holds this one's event, and many come after it.
    drop(start(&module, arguments(&a, None, -1), &[]));
    (0..100).for_each(|_| Command::new(&device).start(|| Ok(())).unwrap().wait().unwrap());
    assert!(matches!(device.finish(), Err(Error::Fault { .. })));
    device.finish().unwrap();
}

#[test]
fn a_panic_or_a_dropped_trigger_ends_the_event() {
    let (device, (gate, trigger)) = (device(CpuMode::Exact), Event::manual());
    let waiting = Command::new(&device).after(&[gate]).start(|| Ok(())).unwrap();
    drop(trigger);
    assert!(matches!(waiting.wait(), Err(Error::Skipped { .. })));
    let panicking = Command::new(&device).start::<()>(|| panic!("planted")).unwrap();
    assert!(matches!(panicking.wait(), Err(Error::Panic(text)) if text == "planted"));
}

#[test]
fn a_command_outlives_every_handle() {
    let (device, (gate, trigger)) = (device(CpuMode::Exact), Event::manual());
    let (module, [buffer], (sender, numbers)) = (load(&device), words(&device), mpsc::channel());
    let started = start(&module, arguments(&buffer, None, 7), &[gate]);
    started.event().on_done(move |outcome| sender.send(outcome.and(number(&buffer))).unwrap());
    drop((device, module, started));
    trigger.end(Ok(()));
    assert_eq!(numbers.recv().unwrap().unwrap(), 7);
}

#[test]
fn an_interrupt_stops_a_kernel_and_a_wait() {
    let device = device(CpuMode::Exact);
    let (module, [buffer], mut options) = (load(&device), words(&device), RunOptions::default());
    let run = |digit, options: &RunOptions| {
        module.dispatch("k", &mut arguments(&buffer, None, digit), ONE, options).map(drop)
    };
    run(1, &options).unwrap();
    let interrupt = options.interrupt.insert(Interrupt::new()).clone();
    thread::scope(|scope| {
        scope.spawn(|| {
            while device.statistics().dispatches < 2 {
                thread::sleep(Duration::from_millis(1));
            }
            interrupt.raise();
        });
        assert!(matches!(run(-2, &options), Err(Error::Interrupted)));
    });
    assert!(matches!(run(9, &options), Err(Error::Interrupted)));
    interrupt.lower();
    run(2, &options).unwrap();

    let (caller, questions) = (thread::current().id(), Arc::new(AtomicUsize::new(0)));
    let interrupt = options.interrupt.insert(Interrupt::when(move || {
        assert_eq!(thread::current().id(), caller);
        questions.fetch_add(1, SeqCst) > 0
    }));
    let interrupt = interrupt.clone();
    assert!(matches!(run(-2, &options), Err(Error::Interrupted)));
    interrupt.lower();
    let (gate, trigger) = Event::manual();
    start(&module, arguments(&buffer, None, 3), &[gate]);
    assert!(matches!(run(9, &options), Err(Error::Interrupted)));
    trigger.end(Ok(()));
    assert_eq!(number(&buffer).unwrap(), 123);
}

#[test]
fn a_callback_does_not_hold_up_the_next_command() {
    let (device, (gate, trigger)) = (device(CpuMode::Exact), Event::manual());
    let first = Command::new(&device).after(&[gate]).start(|| Ok(())).unwrap();
    let second = Command::new(&device).after(&[first.event().clone()]).start(|| Ok(5)).unwrap();
    let (sender, outcome) = mpsc::channel();
    first.event().on_done(move |_| sender.send(second.wait()).unwrap());
    trigger.end(Ok(()));
    assert_eq!(outcome.recv_timeout(Duration::from_secs(60)).unwrap().unwrap(), 5);
}
