//! The objects that applications hold, and the handles by which they name them.
//!
//! A handle is the address of its object. It is looked up and never followed, so one that is stale,
//! null or of another kind gets an error code.

use std::{
    any::Any,
    marker::PhantomData,
    ops::Deref,
    ptr,
    sync::{
        Arc, LazyLock, Mutex, Weak,
        atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst},
    },
};

use opencl_sys::{CL_INVALID_VALUE, cl_icd::cl_icd_dispatch, cl_int};
use rustc_hash::FxHashMap;

use crate::ffi::{Address, Result, lock};

type Table = [AtomicPtr<()>; size_of::<cl_icd_dispatch>() / size_of::<usize>()];

/// The dispatch table. It is filled when a loader asks for the platform, and only a loader reads it.
pub static TABLE: Table = [const { AtomicPtr::new(ptr::null_mut()) }; _];

static OBJECTS: LazyLock<Mutex<FxHashMap<usize, Weak<dyn Any + Send + Sync>>>> =
    LazyLock::new(Mutex::default);

/// One of OpenCL's kinds of objects.
pub trait Kind: Send + Sync + 'static {
    /// The code for a handle that names none.
    const INVALID: cl_int;
}

/// It lives while the application has a reference, or another object or a command needs it.
#[repr(C)]
pub struct Object<T> {
    table: &'static Table,
    /// The application's references, each of which is also one of the `Arc`'s.
    references: AtomicU32,
    value: T,
    /// Dropped after the value.
    destructors: Destructors,
}

pub type Ref<T> = Arc<Object<T>>;

/// A callback that is given an object's handle and the application's data.
pub type Callback<T> = extern "C" fn(Handle<T>, Address);

#[derive(Default)]
struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T: Kind> Object<T> {
    /// An object to which the application has no reference yet.
    pub fn new(value: T) -> Ref<T> {
        let (references, destructors) = Default::default();
        let object = Arc::new(Self { table: &TABLE, references, value, destructors });
        lock(&OBJECTS).insert(object.handle().0, Arc::downgrade(&object) as _);
        object
    }

    pub fn handle(&self) -> Handle<T> {
        Handle(ptr::from_ref(self).expose_provenance(), PhantomData)
    }

    /// Gives this reference to the application.
    pub fn hand_over(self: Arc<Self>) -> Handle<T> {
        let object = Arc::into_raw(Arc::clone(&self));
        self.references.fetch_add(1, SeqCst);
        Handle(object.expose_provenance(), PhantomData)
    }

    pub fn references(&self) -> u32 {
        self.references.load(SeqCst)
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        lock(&OBJECTS).remove(&ptr::from_ref(self).addr());
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        lock(&self.0).drain(..).rev().for_each(|destructor| destructor());
    }
}

impl<T: Kind> Handle<T> {
    pub fn get(self) -> Result<Ref<T>> {
        let found = lock(&OBJECTS).get(&self.0).and_then(Weak::upgrade);
        found.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }

    pub fn retain(self) -> Result {
        self.get().map(|object| _ = object.hand_over())
    }

    /// Has `callback` called once the object is gone, before those that were added earlier.
    pub fn on_destruction(self, callback: Option<Callback<T>>, data: Address) -> Result {
        let (object, callback) = (self.get()?, callback.ok_or(CL_INVALID_VALUE)?);
        lock(&object.destructors.0).push(Box::new(move || callback(self, data)));
        Ok(())
    }

    pub fn release(self) -> Result {
        let object = self.get()?;
        let counted = object.references.try_update(SeqCst, SeqCst, |count| count.checked_sub(1));
        counted.map_err(|_| T::INVALID)?;
        // SAFETY: `hand_over` has left one reference for each that it counted.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&object)) };
        Ok(())
    }
}

impl<T> Handle<T> {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn number(self) -> usize {
        self.0
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}
