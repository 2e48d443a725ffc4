//! Turns a kernel's faults into errors, and interrupts kernels that must stop.
//!
//! The handlers stay installed. A signal that no kernel caused goes to the handler before them.

use std::{
    ffi::c_void, marker::PhantomData, mem, os::unix::thread::JoinHandleExt, ptr, sync::OnceLock,
    thread::JoinHandle,
};

use corosensei::trap::TrapHandlerRegs;
use libc::{c_int, siginfo_t, ucontext_t};

use crate::{
    fiber::{self, Fault},
    memory::FiberStack,
};

/// Ignored by default, and seldom used otherwise.
const INTERRUPT: c_int = libc::SIGURG;
const SIGNALS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, INTERRUPT];

static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// While this lives, the thread that made it survives the faults of its fibers. From then on the
/// thread takes none of the signals that are meant for the application.
pub struct Protection<'a> {
    previous: libc::stack_t,
    _stack: PhantomData<&'a mut FiberStack>,
}

impl<'a> Protection<'a> {
    /// Handlers run on `stack`, since the fiber's own may be what overflowed.
    pub fn new(stack: &'a mut FiberStack) -> Self {
        PREVIOUS.get_or_init(|| SIGNALS.map(install));
        let memory = stack.memory();
        let ours =
            libc::stack_t { ss_sp: memory.start().cast(), ss_size: memory.size(), ss_flags: 0 };
        let mut previous = ours;
        // SAFETY: The stack is borrowed until `drop` puts the previous one back. All zeros is a
        // valid signal set.
        unsafe {
            libc::sigaltstack(&ours, &mut previous);
            let mut set = mem::zeroed();
            libc::sigfillset(&mut set);
            SIGNALS.iter().for_each(|&signal| _ = libc::sigdelset(&mut set, signal));
            libc::pthread_sigmask(libc::SIG_SETMASK, &set, ptr::null_mut());
        }
        // macOS checks the size even of a disabled stack.
        previous.ss_size = previous.ss_size.max(libc::MINSIGSTKSZ);
        Self { previous, _stack: PhantomData }
    }
}

impl Drop for Protection<'_> {
    fn drop(&mut self) {
        // SAFETY: This is the thread's earlier setting, whose owner outlives `self`.
        unsafe { libc::sigaltstack(&self.previous, ptr::null_mut()) };
    }
}

/// Abandons the fiber that `thread` is on, if it is on one whose dispatch is cancelled.
pub fn interrupt(thread: &JoinHandle<()>) {
    // SAFETY: While its handle lives, the thread has been neither joined nor detached.
    unsafe { libc::pthread_kill(thread.as_pthread_t(), INTERRUPT) };
}

fn install(signal: c_int) -> libc::sigaction {
    // SAFETY: All zeros is a valid `sigaction`, and `handle` has the type that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        // An interrupt must not arrive while a fault is being handled.
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(signal, &action, &mut previous);
        previous
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let trap = fiber::with_running(|lane| {
        lane.trap().filter(|_| signal != INTERRUPT || lane.is_cancelled())
    });
    let Some(trap) = trap.flatten() else {
        // SAFETY: The arguments are the system's own.
        return unsafe { forward(signal, info, context) };
    };
    let fault = match signal {
        INTERRUPT => Fault::Interrupted,
        libc::SIGFPE => Fault::Division,
        libc::SIGILL | libc::SIGTRAP => Fault::Trap,
        // SAFETY: The system fills in the address for the two remaining signals.
        _ => match unsafe { (*info).si_addr() }.addr() {
            address if trap.stack_ptr_in_bounds(address) => Fault::StackOverflow,
            address => Fault::Access { address },
        },
    };
    fiber::forget_running();
    // SAFETY: The signal came while the thread was on this fiber, whose code holds no locks and
    // needs no cleanup. The context is the system's own, and gets the registers that are asked for.
    unsafe { redirect(&mut *context.cast(), trap.setup_trap_handler(move || fault)) };
}

/// # Safety
///
/// The arguments must be those of a signal handler.
unsafe fn forward(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|known| *known == signal);
    // While the handlers are being installed, a fault comes again until they are.
    let Some((previous, index)) = PREVIOUS.get().zip(index) else { return };
    let previous = &previous[index];
    // SAFETY: The flags say which type the earlier handler has.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN if signal == INTERRUPT => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Makes the interrupted thread go on with `registers`.
///
/// # Safety
///
/// `context` must be that of the signal being handled.
unsafe fn redirect(context: &mut ucontext_t, registers: TrapHandlerRegs) {
    #[cfg(target_os = "linux")]
    let machine = &mut context.uc_mcontext;
    #[cfg(target_os = "macos")]
    // SAFETY: The system points a signal's context at the machine state.
    let machine = unsafe { &mut (*context.uc_mcontext).__ss };

    #[cfg(target_arch = "x86_64")]
    {
        let TrapHandlerRegs { rip, rsp, rbp, rdi, rsi } = registers;
        #[cfg(target_os = "linux")]
        {
            use libc::{REG_RBP, REG_RDI, REG_RIP, REG_RSI, REG_RSP};
            let values =
                [(REG_RIP, rip), (REG_RSP, rsp), (REG_RBP, rbp), (REG_RDI, rdi), (REG_RSI, rsi)];
            for (register, value) in values {
                machine.gregs[register as usize] = value.cast_signed();
            }
        }
        #[cfg(target_os = "macos")]
        {
            (machine.__rip, machine.__rsp, machine.__rbp) = (rip, rsp, rbp);
            (machine.__rdi, machine.__rsi) = (rdi, rsi);
        }
    }
    #[cfg(target_arch = "aarch64")]
    {
        let TrapHandlerRegs { pc, sp, x0, x1, x29, lr } = registers;
        #[cfg(target_os = "linux")]
        {
            (machine.pc, machine.sp, machine.regs[29], machine.regs[30]) = (pc, sp, x29, lr);
            (machine.regs[0], machine.regs[1]) = (x0, x1);
        }
        #[cfg(target_os = "macos")]
        {
            (machine.__pc, machine.__sp, machine.__fp, machine.__lr) = (pc, sp, x29, lr);
            (machine.__x[0], machine.__x[1]) = (x0, x1);
        }
    }
}
